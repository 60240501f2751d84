/* The pieces that the page is built from. Names only ever go in as text, never as markup. */
/* exported addSection, addButton, addSearch, addChoice, addFigures, addEmptyNote, showTooltip, hideTooltip,
   drawAndFollowWidth */
/* global addOrigin */

/* Adds a card, and its link in the bar at the top. */
function addSection(id, title, note) {
    d3.select("nav").append("a").attr("href", `#${id}`).text(title);
    const section = d3.select("main").append("section").attr({id, "aria-label": title});
    const head = section.append("div").attr("class", "head");
    const words = head.append("div");
    words.append("h2").text(title);
    return {
        note: words.append("p").attr("class", "note").text(note),
        tools: head.append("div").attr("class", "tools"),
        body: section.append("div"),
    };
}

function addButton(parent, label, onClick) {
    return parent.append("button").attr("type", "button").text(label).on("click", onClick);
}

/* `onChange` gets a test of whether a text matches, or null when the box is empty. */
function addSearch(parent, label, onChange) {
    const box = parent.append("input").attr({type: "search", placeholder: label, "aria-label": label});
    box.on("input", () => {
        const wanted = box.property("value").trim().toLowerCase();
        onChange(wanted ? text => text.toLowerCase().includes(wanted) : null);
    });
}

function addChoice(parent, label, names, onChange) {
    const list = parent.append("label").text(label).append("select").attr("name", label.toLowerCase());
    list.selectAll("option").data(names).enter().append("option").text(name => name);
    return list.on("change", () => onChange(names[list.property("selectedIndex")]));
}

/* Headline numbers, each {label, text}, and perhaps `unit`, `detail` and `origin`. */
function addFigures(parent, figures) {
    const list = parent.append("dl").attr("class", "figures");
    for (const {label, text, unit, detail, origin} of figures) {
        const figure = list.append("div");
        figure.append("dt").text(label);
        const line = figure.append("dd").attr("class", "line");
        const value = line.append("span").attr("class", "value").text(text);
        if (unit)
            value.append("small").text(` ${unit}`);
        if (origin)
            addOrigin(line, origin);
        if (detail)
            figure.append("dd").attr("class", "note").text(detail);
    }
}

function addEmptyNote(parent, text) {
    parent.append("p").attr("class", "empty").text(text);
}

/* Beside the point (x, y) of the window. */
function showTooltip(x, y, title, lines, origin) {
    const tooltip = d3.select("#tooltip").attr("hidden", null).text("").style({left: 0, top: 0});
    tooltip.append("strong").text(title);
    for (const line of lines)
        tooltip.append("div").text(line);
    addOrigin(tooltip, origin);
    const {width, height} = tooltip.node().getBoundingClientRect();
    const {clientWidth, clientHeight} = document.documentElement;
    tooltip.style({
        left: `${Math.max(4, Math.min(x + 14, clientWidth - width - 8))}px`,
        top: `${Math.max(4, y + height + 20 < clientHeight ? y + 16 : y - height - 16)}px`,
    });
}

function hideTooltip() {
    d3.select("#tooltip").attr("hidden", "");
}

/* Calls `draw` now, and whenever the element's width changes. */
function drawAndFollowWidth(element, draw) {
    const node = element.node();
    let width = node.clientWidth;
    const observer = new ResizeObserver(() => {
        if (!node.isConnected)
            observer.disconnect();
        else if (node.clientWidth !== width)
            requestAnimationFrame(draw);
        width = node.clientWidth;
    });
    observer.observe(node);
    draw();
}
