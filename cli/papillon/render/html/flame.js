/* A flame graph, with the root at the top. A node is {name, value, children}, and may have an `origin`
 * of its own. Nothing here recurses, since stacks may be thousands deep. */
/* exported FlameGraph */
/* global addButton, addSearch, addOrigin, addEmptyNote, showTooltip, hideTooltip, drawAndFollowWidth,
   formatAmount, formatCount, formatPercent, formatShare */

const FRAME_HEIGHT = 22;
const MOST_FRAMES = 3000;
const LEAST_FRAME_PIXELS = 1.5;

/* Returns the frames, parents first. Each has a `size`, and a `start` within the root's size. */
function layOutFlame(root) {
    const frames = [{node: root, parent: null, depth: 0, start: 0}];
    for (const frame of frames) {
        frame.children = (frame.node.children || []).map(node => ({node, parent: frame, depth: frame.depth + 1}));
        frame.children.forEach(child => frames.push(child));
    }
    /* Regions that overlap, or lack the event, may have less than their children together. */
    for (const frame of [...frames].reverse())
        frame.size = Math.max(Number(frame.node.value) || 0, d3.sum(frame.children, child => child.size));
    for (const frame of frames) {
        let start = frame.start;
        for (const child of frame.children) {
            child.start = start;
            start += child.size;
        }
    }
    return frames;
}

/* A name has the same warm colour wherever it stands. */
function hueOf(name) {
    let hash = 0;
    for (let i = 0; i < name.length; i++)
        hash = (hash * 31 + name.charCodeAt(i)) % 9973;
    return 8 + (hash % 42);
}

class FlameGraph {
    constructor(section) {
        this.matches = null;
        addSearch(section.tools, "Search", matches => {
            this.matches = matches;
            this.search();
            this.draw();
        });
        this.reset = addButton(section.tools, "Reset zoom", () => this.zoom(this.frames[0]));
        this.view = section.body.append("div").attr({class: "flame", tabindex: 0, role: "application"})
            .attr("aria-label", "Flame graph. Arrow keys move, Enter zooms, Escape resets.")
            .on("keydown", () => this.takeKey(d3.event)).on("mouseleave", hideTooltip).on("blur", hideTooltip);
        this.area = this.view.append("div");
        this.status = section.body.append("p").attr({class: "status", role: "status"});
        drawAndFollowWidth(this.view, () => this.frames && this.draw());
    }

    /* `event` has the values' name, unit and origin. */
    show(root, event) {
        this.event = event;
        this.frames = layOutFlame(root);
        this.search();
        this.zoom(this.frames[0]);
    }

    zoom(frame) {
        this.zoomed = this.cursor = frame;
        this.reset.attr("aria-disabled", !frame.parent);
        hideTooltip();
        this.draw();
    }

    /* A match inside another adds nothing to their share. */
    search() {
        this.found = {count: 0, size: 0};
        for (const frame of this.frames) {
            const isInsideMatch = frame.parent !== null && frame.parent.isCovered;
            frame.isMatch = this.matches !== null && frame.parent !== null && this.matches(frame.node.name);
            frame.isCovered = frame.isMatch || isInsideMatch;
            this.found.count += frame.isMatch;
            this.found.size += frame.isMatch && !isInsideMatch ? frame.size : 0;
        }
    }

    /* The zoomed frame's ancestors, itself, and the widest of the frames below it. */
    visibleFrames() {
        const least = (this.zoomed.size * LEAST_FRAME_PIXELS) / Math.max(this.view.node().clientWidth, 300);
        const below = [this.zoomed];
        this.hasNarrowFrames = false;
        for (const frame of below) {
            for (const child of frame.children) {
                if (child.size >= least)
                    below.push(child);
                else if (child.size > 0)
                    this.hasNarrowFrames = true;
            }
        }
        this.hasNarrowFrames = this.hasNarrowFrames || below.length > MOST_FRAMES;
        const above = [];
        for (let frame = this.zoomed.parent; frame; frame = frame.parent)
            above.unshift(frame);
        return above.concat(below.sort((a, b) => b.size - a.size).slice(0, MOST_FRAMES));
    }

    draw() {
        const {zoomed} = this;
        this.area.text("").style("height", null);
        this.status.text("");
        this.visible = zoomed.size > 0 ? this.visibleFrames() : [];
        if (!this.visible.length) {
            addEmptyNote(this.area, "There is nothing to draw: no value is above zero.");
            return;
        }
        const x = d3.scale.linear().domain([zoomed.start, zoomed.start + zoomed.size]).range([0, 100]).clamp(true);
        this.area.style("height", `${(d3.max(this.visible, frame => frame.depth) + 1) * FRAME_HEIGHT}px`);
        this.boxes = this.area.selectAll("div").data(this.visible).enter().append("div").attr("class", "frame")
            .classed({
                outer: frame => frame.depth < zoomed.depth || !frame.parent,
                match: frame => frame.isMatch,
                dimmed: frame => this.matches !== null && !frame.isMatch,
                cursor: frame => frame === this.cursor,
            })
            .style({
                left: frame => `${x(frame.start)}%`,
                width: frame => `${x(frame.start + frame.size) - x(frame.start)}%`,
                top: frame => `${frame.depth * FRAME_HEIGHT}px`,
                "--hue": frame => hueOf(frame.node.name),
            })
            .text(frame => (frame.size > zoomed.size / 40 ? frame.node.name : ""))
            .on("click", frame => this.zoom(frame))
            .on("mousemove", frame => this.describe(frame, d3.event.clientX, d3.event.clientY));
        this.drawStatus();
    }

    drawStatus() {
        const {node} = this.zoomed;
        this.status.append("span").text(`${node.name}: ${formatAmount(node.value, this.event.unit)} `);
        addOrigin(this.status, node.origin || this.event);
        if (this.matches) {
            const share = formatPercent(this.found.size / this.frames[0].size);
            this.status.append("strong").text(` ${formatCount(this.found.count, "frame")} found, ${share} of all`);
        }
        if (this.hasNarrowFrames)
            this.status.append("span").text(" Zoom in for frames too narrow to draw.");
    }

    describe({node, parent}, x, y) {
        const lines = [`${this.event.name}: ${formatAmount(node.value, this.event.unit)}`];
        if (parent && node.value !== null) {
            const [ofAll, ofParent] = [this.frames[0], parent].map(whole => formatShare(node.value, whole.node.value));
            lines.push(`${ofAll} of all, ${ofParent} of its parent`);
        }
        showTooltip(x, y, node.name, lines, node.origin || this.event);
    }

    takeKey(event) {
        const {cursor, visible} = this;
        const row = visible.filter(frame => frame.depth === cursor.depth).sort((a, b) => a.start - b.start);
        const actions = new Map([
            ["ArrowUp", () => this.moveTo(cursor.parent)],
            ["ArrowDown", () => this.moveTo(visible.find(frame => frame.parent === cursor))],
            ["ArrowLeft", () => this.moveTo(row[row.indexOf(cursor) - 1])],
            ["ArrowRight", () => this.moveTo(row[row.indexOf(cursor) + 1])],
            ["Enter", () => this.zoom(cursor)],
            ["Escape", () => this.zoom(this.frames[0])],
        ]);
        if (actions.has(event.key) && !event.altKey) {
            event.preventDefault();
            actions.get(event.key)();
        }
    }

    moveTo(target) {
        if (!target)
            return;
        this.cursor = target;
        const box = this.boxes.classed("cursor", frame => frame === target).filter(".cursor").node();
        box.scrollIntoView({block: "nearest"});
        const {left, bottom} = box.getBoundingClientRect();
        this.describe(target, left, bottom - 8);
    }
}
