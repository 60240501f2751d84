/* Resident memory over time. The series with the highest peaks are drawn, and a table finds the rest. */
/* exported addMemorySection, peakOfMemory */
/* global addSection, addButton, addEmptyNote, addOrigin, addPlot, addCursor, drawAndFollowWidth, Table,
   originColumn, formatShort */

/* As many as style.css has colours. */
const MOST_SERIES = 6;

function peakOf(points) {
    return d3.max(points, point => Number(point[1]));
}

/* The series that have points, by falling peak. */
function seriesOf(memory) {
    return (memory.series || []).filter(({points}) => points.length > 0)
        .map(({label, points}) => ({label, points, peak: peakOf(points)})).sort((a, b) => b.peak - a.peak);
}

function peakOfMemory(memory) {
    return seriesOf(memory)[0];
}

function formatMilliseconds(milliseconds) {
    return formatShort(milliseconds * 1e6, "ns");
}

/* Keeps the lowest and highest point of each column of pixels, so that no spike is lost. */
function thinPoints(points, x) {
    const columns = d3.nest().key(point => Math.floor(x(point[0]))).entries(points);
    return columns.flatMap(({values}) => {
        const ends = d3.extent(values, point => Number(point[1]));
        const kept = new Set(ends.map(end => values.find(point => Number(point[1]) === end)));
        return values.filter(point => kept.has(point));
    });
}

function describeMoment(series, time) {
    const lastUntil = d3.bisector(point => point[0]).right;
    const alive = series.filter(({points}) => points[0][0] <= time && time <= points[points.length - 1][0]);
    const lines = alive.map(({label, points}) => [label, formatShort(points[lastUntil(points, time) - 1][1], "bytes")]);
    return [`At ${formatMilliseconds(time)}`, ...lines.map(line => line.join(": "))];
}

function drawTimeline(chart, series, memory) {
    const plot = addPlot(chart, {
        label: "Resident memory over time",
        values: series.map(({peak}) => peak),
        unit: "bytes",
        end: d3.max(series, ({points}) => points[points.length - 1][0]) || 1,
        ticksOf: (x, count) => x.ticks(count),
        labelOf: formatMilliseconds,
    });
    const [xOf, yOf] = [point => plot.x(point[0]), point => plot.y(Number(point[1]))];
    const legend = chart.append("ul").attr("class", "legend");
    const times = series.flatMap(({label, points, peak}, index) => {
        const kept = thinPoints(points, plot.x);
        const group = plot.area.append("g").attr("class", `series colour${index}`);
        if (series.length === 1)
            group.append("path").attr({class: "area", d: d3.svg.area().x(xOf).y0(plot.y(0)).y1(yOf)(kept)});
        group.append("path").attr({class: "line", d: d3.svg.line().x(xOf).y(yOf)(kept)});
        const top = kept.find(point => Number(point[1]) === peak);
        group.append("circle").attr({cx: xOf(top), cy: yOf(top), r: 3.5});
        const item = legend.append("li").attr("class", `colour${index}`);
        addOrigin(item.text(`${label}: peak ${formatShort(peak, "bytes")} `), memory);
        return kept.map(point => point[0]);
    });
    const stops = [...new Set(times)].sort(d3.ascending);
    addCursor(plot, stops, index => describeMoment(series, stops[index]), memory);
}

function addMemorySection(memory) {
    const section = addSection("memory", "Memory", "Resident memory over time.");
    const all = seriesOf(memory);
    if (!all.length) {
        addEmptyNote(section.body, "No memory was recorded.");
        return;
    }
    let drawn = all.slice(0, MOST_SERIES);
    const chart = section.body.append("div").attr("class", "chart");
    const draw = () => drawTimeline(chart, drawn, memory);
    drawAndFollowWidth(chart, draw);
    if (all.length <= MOST_SERIES)
        return;

    section.note.text(`Resident memory over time, for the ${MOST_SERIES} highest peaks. Choose another to draw it.`);
    const choose = series => {
        if (!drawn.includes(series))
            drawn = [...drawn.slice(0, MOST_SERIES - 1), series];
        draw();
        table.markChosen();
    };
    const drawName = (cell, series) => addButton(cell, series.label, () => choose(series));
    const columns = [
        {title: "Series", text: ({label}) => label, style: "name", draw: drawName},
        {title: "Peak (bytes)", number: ({peak}) => peak},
        originColumn(() => memory),
    ];
    const isChosen = series => drawn.includes(series);
    const table = new Table(section, {rows: all, columns, searchText: ({label}) => label, sortBy: 1, isChosen});
}
