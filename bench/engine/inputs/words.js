// Counts made-up words, and prints a digest of the commonest.
const crypto = require("crypto");

const tallies = new Map();
let seed = 1;
for (let i = 0; i < 20000; i++) {
  seed = (seed * 48271) % 2147483647;
  const word = (seed % 3000).toString(36).replace(/\d/g, "e");
  tallies.set(word, (tallies.get(word) ?? 0) + 1);
}
const commonest = [...tallies].sort((one, other) => other[1] - one[1]).slice(0, 100);
console.log(crypto.createHash("sha256").update(JSON.stringify(commonest)).digest("hex"));
