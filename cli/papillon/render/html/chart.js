/* What the charts share: a plot with axes, and a cursor that the pointer or the arrow keys move. */
/* exported addPlot, addCursor */
/* global showTooltip, hideTooltip, formatShort */

const MARGIN = {top: 12, right: 24, bottom: 28, left: 72};
const PLOT_HEIGHT = 190;

/* The scale of values from zero to a round number, which for bytes is round in KiB, MiB or GiB. */
function valueAxis(values, unit) {
    const [least, most] = d3.extent([0, ...d3.extent(values)]);
    const step = unit === "bytes" && most >= 1 ? 1024 ** Math.floor(Math.log2(most) / 10) : 1;
    const round = d3.scale.linear().domain([least / step, (most > least ? most : 1) / step]).nice(4);
    const scale = d3.scale.linear().domain(round.domain().map(end => end * step)).range([PLOT_HEIGHT, 0]);
    return d3.svg.axis().scale(scale).orient("left").tickValues(round.ticks(4).map(tick => tick * step))
        .tickFormat(value => formatShort(value, unit)).tickPadding(8);
}

/* Replaces what is in `parent`. The y axis holds `values`, and the x axis runs from 0 to `end`.
 * `ticksOf(x, count)` gives the places of its labels, and `labelOf` their text. */
function addPlot(parent, {label, values, unit, end, ticksOf, labelOf}) {
    const width = Math.max(parent.node().clientWidth - MARGIN.left - MARGIN.right, 100);
    const svg = parent.text("").append("svg").attr({height: PLOT_HEIGHT + MARGIN.top + MARGIN.bottom, tabindex: 0})
        .attr({role: "application", "aria-label": `${label}. The left and right arrow keys read its values.`});
    const area = svg.append("g").attr("transform", `translate(${MARGIN.left},${MARGIN.top})`);
    const yAxis = valueAxis(values, unit).tickSize(-width, 0);
    const x = d3.scale.linear().domain([0, end]).range([0, width]);
    const ticks = ticksOf(x, Math.max(2, Math.floor(width / 110)));
    area.append("g").attr("class", "axis y").call(yAxis);
    area.append("g").attr({class: "axis x", transform: `translate(0,${PLOT_HEIGHT})`})
        .call(d3.svg.axis().scale(x).tickValues(ticks).tickFormat(labelOf).tickSize(5, 0));
    return {svg, area, width, x, y: yAxis.scale()};
}

/* `stops` are ascending places on the x axis. `describe(index)` gives a tooltip's title and lines. */
function addCursor({svg, area, x}, stops, describe, origin) {
    const line = area.append("line").attr({class: "cursor", y2: PLOT_HEIGHT, visibility: "hidden"});
    let current = -1;
    const moveTo = index => {
        current = Math.max(0, Math.min(stops.length - 1, index));
        const place = x(stops[current]);
        const {left, top} = svg.node().getBoundingClientRect();
        const [title, ...lines] = describe(current);
        line.attr({x1: place, x2: place, visibility: "visible"});
        showTooltip(left + MARGIN.left + place, top, title, lines, origin);
    };
    const leave = () => {
        line.attr("visibility", "hidden");
        hideTooltip();
    };
    svg.on("mouseleave", leave).on("blur", leave);
    svg.on("mousemove", () => {
        const place = x.invert(d3.mouse(area.node())[0]);
        const after = d3.bisectLeft(stops, place);
        moveTo(place - stops[after - 1] < stops[after] - place ? after - 1 : after);
    });
    svg.on("keydown", () => {
        const steps = new Map([["ArrowLeft", -1], ["ArrowRight", 1], ["Home", -Infinity], ["End", Infinity]]);
        if (steps.has(d3.event.key) && !d3.event.altKey) {
            d3.event.preventDefault();
            moveTo(current + steps.get(d3.event.key));
        }
    });
}
