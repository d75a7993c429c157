// A recorded run. The kernel did the arithmetic; this only replays its writes.

function typed(Kind, view) {
  return new Kind(view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength));
}

class Tape {
  constructor(sent) {
    Object.assign(this, sent);
    this.patterns = typed(Int32Array, sent.patterns);
    this.values = typed({ float64: Float64Array, float32: Float32Array, int32: Int32Array }[sent.valuesKind], sent.values);
    this.steps = sent.steps.map(([text, sentence, cycles, laneUse, repeats, accesses]) => (
      { text, sentence: sent.sentences[sentence], cycles, laneUse, repeats, accesses }
    ));
    this.tiles = sent.tiles.map((tile) => {
      const size = tile.rows * tile.columns;
      // `writes` counts the elements written so far, so equal counts mean equal values.
      return { ...tile, size, writes: 0, values: new Float64Array(size), known: new Uint8Array(size) };
    });
    this.rewind();
  }

  rewind() {
    this.done = this.turns = this.cursor = 0; // whole steps, repeats of the next one, values used
    for (const tile of this.tiles) {
      const [rows, columns] = tile.valid;
      tile.writes = 0;
      tile.known.fill(0);
      for (let row = 0; row < rows; row++) {
        tile.values.set(this.values.subarray(this.cursor, (this.cursor += columns)), row * tile.columns);
        tile.known.fill(1, row * tile.columns, row * tile.columns + columns);
      }
    }
  }

  // Visits the lanes of an operand in some repeats. A pattern holds a masked lane as ~offset.
  lanesOf([tile, start, pattern, perRepeat], from, to, visit) {
    for (let turn = from; turn < to; turn++) {
      for (let at = pattern + turn * perRepeat, end = at + perRepeat; at < end; at++) {
        const offset = this.patterns[at];
        visit(this.tiles[tile], start + (offset < 0 ? ~offset : offset), offset >= 0, turn);
      }
    }
  }

  // Brings the tiles to where they are after `step` instructions, the last cut to `repeat` repeats.
  seek(step, repeat) {
    const last = step - 1;
    const turns = repeat || (this.steps[last]?.repeats ?? 0);
    if (last < this.done || (last === this.done && turns < this.turns)) this.rewind();
    const write = (tile, cell, isLive) => {
      if (!isLive) return;
      tile.values[cell] = this.hasValues ? this.values[this.cursor++] : 0; // typed arrays drop a write past an end
      tile.known[cell] = 1;
      tile.writes++;
    };
    for (let at = this.done; at <= last; at++) {
      const { accesses, repeats } = this.steps[at];
      const from = at === this.done ? this.turns : 0;
      [this.done, this.turns] = [at, at === last ? turns : repeats];
      const written = accesses.filter((access) => access[4]); // an overrun writes to several tiles
      for (let turn = from; turn < this.turns; turn++) {
        for (const access of written) this.lanesOf(access, turn, turn + 1, write);
      }
    }
  }
}
