/* A value for each rank, as bars. When ranks outnumber the bars that fit, a bar stands for several,
 * and shows their least and their greatest, so that no outlier is averaged away. */
/* exported drawRanks */
/* global addPlot, addCursor, addFigures, addEmptyNote, drawAndFollowWidth, exact, formatAmount, formatCount,
   formatNumber, formatPercent */

const LEAST_BAR_PIXELS = 4;
const MOST_BAR_PIXELS = 72;

/* Of the entries, each {rank, value}, that have a value. */
function extremesOf(entries) {
    const present = entries.filter(({value}) => value !== null);
    const pick = isBetter => present.reduce((a, b) => (isBetter(exact(b.value), exact(a.value)) ? b : a), present[0]);
    return {present, least: pick((a, b) => a < b), most: pick((a, b) => a > b)};
}

function describeBar({entries, present, least, most}, unit) {
    if (entries.length === 1)
        return [`Rank ${entries[0].rank}`, most ? formatAmount(most.value, unit) : "No value"];
    const lines = [`Ranks ${entries[0].rank}–${entries[entries.length - 1].rank}`];
    if (most) {
        lines.push(`Maximum ${formatAmount(most.value, unit)}, in rank ${most.rank}`,
            `Minimum ${formatAmount(least.value, unit)}, in rank ${least.rank}`);
    }
    if (present.length < entries.length)
        lines.push(`${formatCount(entries.length - present.length, "rank")} with no value`);
    return lines;
}

function drawBars(chart, entries, {present, least, most, mean}, event) {
    const plot = addPlot(chart, {
        label: `${event.name} by rank`,
        values: present.map(({value}) => Number(value)),
        unit: event.unit,
        end: entries.length,
        ticksOf: (x, count) => x.ticks(count).filter(i => Number.isInteger(i) && i < entries.length).map(i => i + 0.5),
        labelOf: place => `rank ${entries[Math.floor(place)].rank}`,
    });
    const {area, x, y} = plot;
    const span = Math.ceil((entries.length * LEAST_BAR_PIXELS) / plot.width);
    const bars = d3.range(0, entries.length, span).map(first => {
        const own = entries.slice(first, first + span);
        return {entries: own, middle: first + own.length / 2, ...extremesOf(own)};
    });
    const width = Math.min(x(span) * 0.8, MOST_BAR_PIXELS);
    for (const end of span > 1 ? ["most", "least"] : ["most"]) {
        area.append("g").attr("class", span > 1 ? `bars ${end}` : "bars").selectAll("rect")
            .data(bars.filter(bar => bar.most)).enter().append("rect")
            .classed("greatest", bar => bar.most === most && most.value !== least.value)
            .attr({x: bar => x(bar.middle) - width / 2, width})
            .attr("y", bar => y(Math.max(0, Number(bar[end].value))))
            .attr("height", bar => Math.abs(y(0) - y(Number(bar[end].value))));
    }
    area.append("line").attr({class: "mean", x2: plot.width, y1: y(mean), y2: y(mean)});
    addCursor(plot, bars.map(bar => bar.middle), index => describeBar(bars[index], event.unit), event);

    const notes = ["The dashed line is the mean."];
    if (most.value !== least.value)
        notes.push("The orange bar holds the maximum.");
    if (span > 1)
        notes.push(`A bar stands for ${span} ranks: solid up to their minimum, pale up to their maximum.`);
    if (present.length < entries.length)
        notes.push(`Left out: ${formatCount(entries.length - present.length, "rank")} with no value.`);
    chart.append("p").attr("class", "status").text(notes.join(" "));
}

/* As in the report's tables: a lone rank has none. */
function imbalanceOf(count, least, mean, most) {
    if (count < 2 || (least < 0 && least !== most))
        return null;
    return least === most ? 0 : most / mean - 1;
}

/* Replaces what is in `parent`. `values` has an entry for each of `ranks`; `event` their name, unit and origin. */
function drawRanks(parent, ranks, values, event) {
    const entries = ranks.map((rank, index) => ({rank, value: index < values.length ? values[index] : null}));
    const {present, least, most} = extremesOf(entries);
    parent.text("");
    if (!most) {
        addEmptyNote(parent, "No rank has a value.");
        return;
    }
    const mean = d3.mean(present, ({value}) => Number(value));
    const imbalance = imbalanceOf(present.length, Number(least.value), mean, Number(most.value));
    const {unit} = event;
    addFigures(parent, [
        {label: "Minimum", text: formatNumber(least.value), unit, detail: `rank ${least.rank}`},
        {label: "Mean", text: formatNumber(mean), unit, detail: formatCount(present.length, "rank")},
        {label: "Maximum", text: formatNumber(most.value), unit, detail: `rank ${most.rank}`},
        {label: "Imbalance", text: formatPercent(imbalance), detail: "maximum / mean − 1"},
    ].map(figure => ({...figure, origin: event})));
    const chart = parent.append("div").attr("class", "chart");
    drawAndFollowWidth(chart, () => drawBars(chart, entries, {present, least, most, mean}, event));
}
