/* The page for a recording. */
/* exported showProfile */
/* global addSection, addFigures, addEmptyNote, addMemorySection, peakOfMemory, drawRanks, FlameGraph, Table,
   originColumn, shareColumn, formatAmount, formatCount, formatNumber, formatShort */

function addProfileFigures({event, ranks = [], threads = [], memory = {}}) {
    const figures = [
        {label: event.name, text: formatShort(event.value, event.unit), detail: formatAmount(event.value, event.unit),
            origin: event},
        {label: "Samples", text: formatNumber(event.samples),
            detail: `one for every ${formatAmount(event.period, event.unit)}`},
        {label: "Threads", text: formatNumber(threads.length), detail: `in ${formatCount(ranks.length || 1, "rank")}`},
    ];
    const highest = peakOfMemory(memory);
    const addPeak = (bytes, detail) =>
        figures.push({label: "Peak memory", text: formatShort(bytes, "bytes"), detail, origin: memory});
    /* The kernel's own peak has what fell between the timeline's points. */
    if (memory.peak > (highest ? highest.peak : 0))
        addPeak(memory.peak, "of one process");
    else if (highest)
        addPeak(highest.peak, highest.label);
    addFigures(d3.select("main"), figures);
}

function nameColumn(title, text) {
    return {title, text, style: "name"};
}

function placeColumn(title, text) {
    return {title, text, style: "place"};
}

/* The end of a path says most, so only the cell's title has the rest. */
function fileColumn(title, text) {
    const draw = (cell, row) => cell.attr("title", text(row)).text((text(row) || "").split("/").pop());
    return {...placeColumn(title, text), draw};
}

/* Sorted by its first value, which follows the name. */
function addProfileTable(section, rows, columns) {
    const texts = columns.filter(column => column.style === "name" || column.style === "place");
    const searchText = row => texts.map(column => column.text(row)).join("\n");
    if (rows.length)
        new Table(section, {rows, columns, searchText, sortBy: 1});
    else
        addEmptyNote(section.body, "There are no samples to show here.");
}

function addProfileTables({event, functions = [], lines = [], threads = []}) {
    const valueColumns = (title, key) => [
        {title, note: event.unit, number: row => row[key]},
        shareColumn(`${title} %`, row => row[key], event.value),
    ];
    const origin = originColumn(() => event);
    const idColumn = (title, key) => ({title, number: row => row[key], draw: (cell, row) => cell.text(row[key])});

    const note = "Self is what the samples put in the function itself. Total includes what it calls.";
    addProfileTable(addSection("functions", "Functions", note), functions, [
        nameColumn("Function", row => row.name), ...valueColumns("Self", "self"), origin,
        ...valueColumns("Total", "total"),
        fileColumn("Module", row => row.module), fileColumn("File", row => row.file),
    ]);
    addProfileTable(addSection("lines", "Source lines", "The lines on which the samples fell."), lines, [
        nameColumn("Line", row => `${row.file}:${row.line}`), ...valueColumns("Self", "self"), origin,
        placeColumn("Function", row => row.function),
    ]);
    addProfileTable(addSection("threads", "Threads", "What each thread's samples stand for."), threads, [
        nameColumn("Thread", row => row.name), ...valueColumns("Total", "value"), origin,
        idColumn("Rank", "rank"), idColumn("Process id", "pid"), idColumn("Thread id", "tid"),
    ]);
}

function showProfile(report) {
    const {event, ranks = [], flame, memory = {}} = report;
    addProfileFigures(report);
    const note = `Callers stand above what they call, and width is ${event.name}. Click a frame to zoom.`;
    new FlameGraph(addSection("flame", "Flame graph", note)).show(flame || {name: "all", value: 0}, event);
    addProfileTables(report);
    addMemorySection(memory);
    if (ranks.length > 1)
        drawRanks(addSection("ranks", "Ranks", `${event.name} in each rank.`).body, ranks, report.by_rank || [], event);
}
