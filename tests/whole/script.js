// script.js STEPS: makes V8 optimise functions, abandon them, and collect garbage. Results go to
// stderr, because V8 writes its traces to stdout.
'use strict';

function weigh(point) {
    return point.x * 3 + point.y;
}

function sumWeights(makePoint, steps) {
    let sum = 0;
    for (let i = 0; i < steps; i++)
        sum = (sum + weigh(makePoint(i))) % 1000003;
    return sum;
}

function makeTree(depth) {
    return depth === 0 ? null : {left: makeTree(depth - 1), right: makeTree(depth - 1)};
}

function countNodes(tree) {
    return tree === null ? 0 : 1 + countNodes(tree.left) + countNodes(tree.right);
}

// Each kind of point breaks what the code for the earlier ones assumed.
const pointMakers = [
    i => ({x: i, y: 1}),
    i => ({x: i / 4, y: 0.5}),
    i => ({label: 'point', y: i, x: 2}),
    i => ({x: String(i % 10), y: i}),
];

const steps = Number(process.argv[2]);
let survivors = [];
for (const makePoint of pointMakers) {
    console.error(sumWeights(makePoint, steps / pointMakers.length));
    survivors = [makeTree(13), ...survivors.slice(0, 1)];
    console.error(survivors.map(countNodes).join(' '));
}

// A full collection moves and frees generated code, which then runs again.
global.gc();
console.error(sumWeights(pointMakers[0], steps / 10));

// Regular expressions have a compiler of their own.
const text = JSON.stringify(Array.from({length: 2000}, (_, i) => pointMakers[i % 4](i)));
console.error(text.match(/"x":\d*7\b/g).length);
setTimeout(() => { process.exitCode = 4; }, 1);
