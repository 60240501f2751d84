/* The page for regions. One event, one metric and one region are chosen at a time. */
/* exported showRegions */
/* global addSection, addButton, addChoice, addFigures, addEmptyNote, addOrigin, mergeOrigins, originWords,
   drawRanks, FlameGraph, Table, originColumn, sumOf, formatAmount, formatCount, formatNumber, formatPercent,
   formatShort */

const DEEPEST_INDENT = 12;

function byName(quantities = []) {
    return new Map(quantities.map(quantity => [quantity.name, quantity]));
}

/* The regions come depth first, so a region's parent is the nearest before it that is less deep. */
function linkRegions(regions) {
    const open = [];
    return regions.map(({name, depth, calls, values, metrics, idle_thread_count: idle = 0}) => {
        while (open.length && open[open.length - 1].depth >= depth)
            open.pop();
        const place = {parent: open[open.length - 1], level: open.length};
        open.push({name, depth, calls, idle, values: byName(values), metrics: byName(metrics), ...place});
        return open[open.length - 1];
    });
}

function pathOf(region) {
    const names = [];
    for (let at = region; at; at = at.parent)
        names.push(at.name);
    return names.reverse().join(" › ");
}

/* The first quantity of each name among the regions' "values" or "metrics". */
function kindsOf(regions, member) {
    const kinds = new Map();
    for (const region of regions)
        region[member].forEach((quantity, name) => kinds.has(name) || kinds.set(name, quantity));
    return kinds;
}

/* A peak or a reading cannot be added up, so its value is the greatest that any thread had. */
function isSummed(quantity) {
    return quantity.summed !== false;
}

function figureOf(quantity) {
    const {name, value, unit, spread, formula} = quantity;
    return {
        label: isSummed(quantity) ? name : `${name} (greatest)`,
        text: formatNumber(value),
        unit,
        detail: spread ? `mean of runs, deviation ${formatNumber(spread.deviation)}` : formula,
        origin: quantity,
    };
}

/* The tree of one event, under a root that adds up the outermost regions. */
function flameOf(regions, event) {
    const root = {name: "All regions", children: []};
    const nodes = new Map();
    for (const region of regions) {
        const origin = region.values.get(event.name);
        nodes.set(region, {name: region.name, value: origin ? origin.value : null, origin, children: []});
        (nodes.get(region.parent) || root).children.push(nodes.get(region));
    }
    const origins = root.children.map(node => node.origin).filter(Boolean);
    root.value = origins.length ? sumOf(origins.map(({value}) => value)) : null;
    root.origin = origins.length ? mergeOrigins(origins) : event;
    if (origins.length < root.children.length)
        root.origin = mergeOrigins([root.origin, {...root.origin, flags: ["incomplete"]}]);
    return root;
}

class RegionsPage {
    /* Without `hasThreads`, the report has one number for each process, however many threads it ran. */
    constructor(regions, ranks, hasThreads) {
        Object.assign(this, {regions, ranks, hasThreads, region: regions[0], isOverRanks: !hasThreads});
        this.events = kindsOf(regions, "values");
        this.metrics = kindsOf(regions, "metrics");
        /* The page opens on a number that the engine did not disturb, if there is one. */
        const events = [...this.events.values()];
        this.event = events.find(event => !originWords(event).includes("perturbed")) || events[0] || {name: "Value"};
        [this.metric] = this.metrics.values();

        this.figures = d3.select("main").append("div");
        this.flameSection = regions.length > 1 && addSection("flame", "Flame graph", "");
        this.flame = this.flameSection && new FlameGraph(this.flameSection);
        this.hasSpread = hasThreads || ranks.length > 1;
        const idle = sumOf(regions.map(region => region.idle));
        const note = `${this.hasSpread ? "Imbalance is maximum / mean − 1. " : ""}${
            idle ? `The statistics leave out ${formatCount(idle, "idle thread")}. ` : ""
        }Choose a region for its details.`;
        const section = addSection("regions", "Regions", note);
        this.addChoices(section.tools);
        this.table = new Table(section, {
            rows: regions,
            columns: this.makeColumns(),
            searchText: region => region.name,
            ownOrder: "Order of appearance",
            isChosen: region => region === this.region,
        });
        this.ranksSection = ranks.length > 1 && addSection("ranks", "Ranks", "");
        this.details = addSection("details", "Details", "");
        this.showEvent();
        this.showRegion();
    }

    /* The event applies to the whole page, so its list stays in view. */
    addChoices(tools) {
        const bar = d3.select(".bar").append("div").attr("class", "tools");
        addChoice(bar, "Event", [...this.events.keys()], name => {
            this.event = this.events.get(name);
            this.showEvent();
            this.showRanks();
        }).property("selectedIndex", [...this.events.values()].indexOf(this.event));
        if (this.hasThreads && this.ranks.length > 1) {
            addChoice(tools, "Over", ["threads", "ranks"], name => {
                this.isOverRanks = name === "ranks";
                this.refreshTable();
            });
        }
        if (this.metric) {
            addChoice(tools, "Metric", [...this.metrics.keys()], name => {
                this.metric = this.metrics.get(name);
                this.refreshTable();
            });
        }
    }

    isByRank() {
        return this.isOverRanks || this.event.per_process;
    }

    makeColumns() {
        const quantityOf = region => region.values.get(this.event.name) || {};
        const statisticOf = key => region => ((this.isByRank() && quantityOf(region).ranks) || quantityOf(region))[key];
        const statistic = (title, key) => ({title, number: statisticOf(key)});
        const metricOf = region => region.metrics.get(this.metric.name) || {};
        const drawImbalance = (cell, region) => cell.text(formatPercent(statisticOf("imbalance")(region)));
        const drawMetric = (cell, region) => {
            cell.text(`${formatNumber(metricOf(region).value)} `);
            if (region.metrics.has(this.metric.name))
                addOrigin(cell, metricOf(region));
        };
        this.totalColumn = {number: region => quantityOf(region).value};
        this.spreadColumns = [statistic("Minimum", "min"), statistic("Mean", "mean"), statistic("Maximum", "max"),
            {...statistic("Imbalance", "imbalance"), draw: drawImbalance}];
        this.metricColumn = {number: region => metricOf(region).value, draw: drawMetric};
        return [
            {title: "Region", text: region => region.name, style: "name", draw: this.drawName.bind(this)},
            {title: "Calls", number: region => region.calls},
            this.totalColumn,
            originColumn(region => region.values.get(this.event.name)),
            ...(this.hasSpread ? this.spreadColumns : []),
            ...(this.metric ? [this.metricColumn] : []),
        ];
    }

    /* Out of the tree's order, an indent would mislead, so the enclosing regions are named. */
    drawName(cell, region, isSorted) {
        const button = addButton(cell, region.name || "(no name)", () => {
            this.region = region;
            this.table.markChosen();
            this.showRegion();
        });
        cell.attr("title", pathOf(region));
        if (!isSorted)
            button.style("margin-left", `${Math.min(region.level, DEEPEST_INDENT)}em`);
        else if (region.parent)
            cell.append("span").attr("class", "note").text(` in ${pathOf(region.parent)}`);
    }

    refreshTable() {
        const {event, metric = {}} = this;
        Object.assign(this.totalColumn, {title: isSummed(event) ? "Total" : "Greatest", note: event.unit});
        Object.assign(this.metricColumn, {title: metric.name, note: metric.unit});
        for (const column of this.spreadColumns)
            column.note = this.isByRank() ? "of ranks" : "of threads";
        this.table.refresh();
    }

    showEvent() {
        const {event, regions} = this;
        const root = isSummed(event) ? flameOf(regions, event) : {value: null};
        const total = {label: `${event.name} in all regions`, text: formatShort(root.value, event.unit),
            detail: formatAmount(root.value, event.unit), origin: root.origin};
        const calls = sumOf(regions.map(region => region.calls));
        addFigures(this.figures.text(""), [
            ...(root.value === null ? [] : [total]),
            {label: "Regions", text: formatNumber(regions.length), detail: formatCount(calls, "call")},
            {label: "Ranks", text: formatNumber(this.ranks.length || 1)},
        ]);
        this.refreshTable();
        if (!this.flame)
            return;
        this.flameSection.note.text(isSummed(event)
            ? `Regions stand above those inside them, and width is ${event.name}. Click to zoom.`
            : `${event.name} cannot be added up, so it has no flame graph.`);
        [this.flameSection.tools, this.flameSection.body].forEach(part => part.property("hidden", !isSummed(event)));
        if (isSummed(event))
            this.flame.show(root, event);
    }

    showRanks() {
        if (!this.ranksSection)
            return;
        const {note, body} = this.ranksSection;
        const quantity = this.region.values.get(this.event.name) || {ranks: {values: []}};
        note.text(`${this.event.name} of ${pathOf(this.region)}, in each rank.`);
        if (quantity.ranks.values)
            drawRanks(body, this.ranks, quantity.ranks.values, quantity);
        else
            addEmptyNote(body.text(""), "This report does not list each rank's value.");
    }

    showRegion() {
        const {values, metrics} = this.region;
        this.showRanks();
        this.details.note.text(`Every total and metric of ${pathOf(this.region)}.`);
        addFigures(this.details.body.text(""), [...values.values(), ...metrics.values()].map(figureOf));
    }
}

function showRegions({regions = [], ranks = []}) {
    if (regions.length)
        new RegionsPage(linkRegions(regions), ranks, regions.some(region => region.thread_count > region.rank_count));
    else
        addEmptyNote(addSection("regions", "Regions", "").body, "No region was measured.");
}
