/* Numbers: read without loss, and put into words. A value is a Number, null, or, for a whole number of
 * 16 digits or more, the string of its digits. */
/* exported parseReport, exact, sumOf, formatNumber, formatAmount, formatShort, formatPercent, formatShare,
   formatCount */

const NO_VALUE = "–";

/* For each unit, the larger ones that suit people better, largest first. */
const MULTIPLES = new Map([
    ["ns", [[1e9, " s"], [1e6, " ms"], [1e3, " µs"], [1, " ns"]]],
    ["bytes", [[2 ** 40, " TiB"], [2 ** 30, " GiB"], [2 ** 20, " MiB"], [2 ** 10, " KiB"], [1, " B"]]],
]);
const PLAIN_MULTIPLES = [[1e18, "E"], [1e15, "P"], [1e12, "T"], [1e9, "G"], [1e6, "M"], [1e3, "k"], [1, ""]];

const WHOLE = new Intl.NumberFormat("en-US", {maximumFractionDigits: 0});
const FOUR_DIGITS = new Intl.NumberFormat("en-US", {maximumSignificantDigits: 4});

/* JSON.parse would round long whole numbers, so they are put in quotes first. */
function parseReport(text) {
    const stringOrLongWhole = /"[^"\\]*(?:\\.[^"\\]*)*"|([:,[])(-?\d{16,})(?=[,\]}])/g;
    const quote = (match, before, digits) => (digits ? `${before}"${digits}"` : match);
    return JSON.parse(text.replace(stringOrLongWhole, quote));
}

/* A value in a form that < and > compare without rounding. */
function exact(value) {
    return typeof value === "string" ? BigInt(value) : value;
}

function sumOf(values) {
    if (!values.every(value => typeof value === "string" || Number.isSafeInteger(value)))
        return d3.sum(values, Number);
    const sum = values.reduce((total, value) => total + BigInt(value), BigInt(0));
    return Number.isSafeInteger(Number(sum)) ? Number(sum) : String(sum);
}

function formatNumber(value) {
    if (typeof value === "string")
        return BigInt(value).toLocaleString("en-US");
    if (!Number.isFinite(value))
        return NO_VALUE;
    const size = Math.abs(value);
    /* The last digits of so large a floating-point number would be made up. */
    if (size > Number.MAX_SAFE_INTEGER || (size > 0 && size < 1e-4))
        return value.toExponential(size > 1 ? 9 : 3);
    return (size >= 1000 ? WHOLE : FOUR_DIGITS).format(value);
}

function formatAmount(value, unit) {
    return `${formatNumber(value)} ${unit || ""}`.trim();
}

/* Rounded, for axes and headlines: 1.25 s, 3.2G. */
function formatShort(value, unit) {
    const multiples = MULTIPLES.get(unit) || PLAIN_MULTIPLES;
    const [size, suffix] = multiples.find(([least]) => Math.abs(value) >= least) || multiples[multiples.length - 1];
    return Number(value) === 0 ? "0" : FOUR_DIGITS.format(Number(value) / size) + suffix;
}

function formatPercent(fraction) {
    if (!Number.isFinite(fraction))
        return NO_VALUE;
    return fraction > 0 && fraction < 0.0005 ? "<0.1%" : `${(100 * fraction).toFixed(1)}%`;
}

function formatShare(part, whole) {
    return formatPercent(Number(part) / Number(whole));
}

function formatCount(count, noun) {
    return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}
