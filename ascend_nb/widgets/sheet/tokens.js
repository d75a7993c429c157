// Colouring only. The kernel does the parsing, and says where an error is.

const TOKEN =
  /(?<comment>#.*)|(?<string>"[^"\n]*"?|'[^'\n]*'?)|(?<unit>\[[^\]\n]*\])|(?<word>`[^`\n]*`?|[\p{L}_][\p{L}\p{N}_.]*)|(?<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)|(?<plain>\s+|[^])/gu;
const DEFINES = /[ \t]*(\[[^\]\n]*\])?[ \t]*=(?!=)/y;

function tokenize(text, known) {
  return Array.from(text.matchAll(TOKEN), (match) => {
    const [start, end] = [match.index, match.index + match[0].length];
    const type = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    const word = match[0].toLowerCase();
    let kind = type;
    if (type === "word") {
      DEFINES.lastIndex = end;
      if (["and", "or", "not"].includes(word)) kind = "function";
      else kind = DEFINES.test(text) ? "defined" : (known.get(word)?.kind ?? "plain");
    }
    return { start, end, type, kind, word, text: match[0] };
  });
}

// Python counts characters, and JavaScript counts UTF-16 units.
function toUnits(text, offset) {
  return Array.from(text).slice(0, offset).join("").length;
}

// Names that start with the word come first, then those that contain it, then matching meanings.
function matching(names, word) {
  const rank = (name) => {
    const own = name.word.toLowerCase().replace("`", "");
    if (own.startsWith(word)) return own === word ? 0 : 1;
    if (own.includes(word)) return 2;
    return word.length > 2 && name.meaning.toLowerCase().includes(word) ? 3 : 4;
  };
  const ranked = names.map((name) => [rank(name), name]).filter(([order]) => order < 4);
  ranked.sort((a, b) => a[0] - b[0] || a[1].word.length - b[1].word.length);
  return ranked.map(([, name]) => name);
}
