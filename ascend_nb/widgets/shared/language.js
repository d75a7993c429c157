// The functions of ascend_nb.locale, for each pane's script.
// The kernel puts TRANSLATIONS and LANGUAGE in front of them.

const marked = (message) => message;

function filled(text, values) {
  return text.replace(/\{(\w+)\}/g, (placeholder, name) => values[name] ?? placeholder);
}

function tr(message, values = {}) {
  return filled(TRANSLATIONS.get(message) ?? message, values);
}

function trc(context, message, values = {}) {
  return filled(TRANSLATIONS.get(`${context}|${message}`) ?? message, values);
}

function trn(one, many, n, values = {}) {
  return filled(TRANSLATIONS.get(many) ?? (n === 1 ? one : many), { n: n.toLocaleString("en"), ...values });
}
