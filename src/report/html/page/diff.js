// Lining up two texts, by line and by word.

/** @typedef {[left: number | null, right: number | null]} Pair Places in the two lists. */

/** The search takes memory by the square of this. Past it, what differs is paired in order. */
const MOST_EDITS = 3000;

/**
 * A longest common subsequence, by Myers's greedy search.
 * @param {string[]} left
 * @param {string[]} right
 * @returns {[number, number][]}
 */
function commonPairs(left, right) {
  /** For each number of edits, how far along `left` each diagonal gets. */
  const rounds = [];
  for (let edits = 0; edits <= MOST_EDITS; edits++) {
    const reach = new Int32Array(edits + 1);
    for (let lane = 0; lane <= edits; lane++) {
      let x = edits === 0 ? 0 : entryTo(lane, rounds[edits - 1]).x;
      let y = x - (2 * lane - edits);
      while (x < left.length && y < right.length && left[x] === right[y]) [x, y] = [x + 1, y + 1];
      reach[lane] = x;
      if (x >= left.length && y >= right.length) return pathBack([...rounds, reach], lane);
    }
    rounds.push(reach);
  }
  return [];
}

/**
 * Where a lane starts: after an insertion from the same lane, or a removal from the one below.
 * @param {number} lane
 * @param {Int32Array} before
 */
function entryTo(lane, before) {
  const inserts = lane === 0 || (lane < before.length && before[lane - 1] < before[lane]);
  return inserts ? { x: before[lane], from: lane } : { x: before[lane - 1] + 1, from: lane - 1 };
}

/**
 * @param {Int32Array[]} rounds
 * @param {number} lane
 */
function pathBack(rounds, lane) {
  /** @type {[number, number][]} */
  const pairs = [];
  for (let edits = rounds.length - 1; edits >= 0; edits--) {
    const entry = edits === 0 ? { x: 0, from: 0 } : entryTo(lane, rounds[edits - 1]);
    for (let x = rounds[edits][lane] - 1; x >= entry.x; x--) pairs.push([x, x - 2 * lane + edits]);
    lane = entry.from;
  }
  return pairs.reverse();
}

/**
 * One new value renumbers all later ones, and a new block indents its lines. Neither should
 * pull lines apart.
 * @param {string} line
 */
function shapeOf(line) {
  return line.replace(/([%@$]\w+\.|[%_@#!$])\d+/g, "$1").trim();
}

/**
 * Every line of both sides, in order, each beside its like.
 * @param {string[]} left
 * @param {string[]} right
 */
function alignLines(left, right) {
  const shorter = Math.min(left.length, right.length);
  let same = 0;
  while (same < shorter && left[same] === right[same]) same++;
  /** @type {Pair[]} */
  const pairs = Array.from({ length: same }, (_, index) => [index, index]);
  const anchors = commonPairs(left.slice(same).map(shapeOf), right.slice(same).map(shapeOf));
  let [x, y] = [same, same];
  for (const anchor of [...anchors, [left.length - same, right.length - same]]) {
    const [nextX, nextY] = [anchor[0] + same, anchor[1] + same];
    while (x < nextX || y < nextY) pairs.push([x < nextX ? x++ : null, y < nextY ? y++ : null]);
    if (x < left.length) pairs.push([x++, y++]);
  }
  return pairs;
}

/**
 * Each side in pieces, with whether the other side lacks the piece.
 * @param {string} left
 * @param {string} right
 */
function changedWords(left, right) {
  const sides = [left, right].map((line) => line.match(/[\p{L}\p{N}_%@$.]+|\s+|./gsu) ?? []);
  const common = commonPairs(sides[0], sides[1]);
  return sides.map((words, side) => {
    const kept = new Set(common.map((pair) => pair[side]));
    /** @type {{text: string, changed: boolean}[]} */
    const pieces = [];
    words.forEach((text, index) => {
      const last = pieces.at(-1);
      const changed = !kept.has(index) && (index > 0 || text.trim() !== "");
      if (last?.changed === changed) last.text += text;
      else pieces.push({ text, changed });
    });
    return pieces;
  });
}
