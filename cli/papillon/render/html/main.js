/* Reads the document, and draws the page of its kind. The build joins all these files into one script. */
/* global parseReport, showProfile, showRegions, addProvenanceSection, hideTooltip, formatCount */

function addProblems(problems) {
    if (!problems.length)
        return;
    const box = d3.select("main").insert("div", "h1 ~ *").attr({class: "problems", role: "alert"});
    box.append("h2").text(formatCount(problems.length, "problem"));
    box.append("ul").attr("tabindex", 0).selectAll("li").data(problems).enter().append("li").text(text => text);
}

function showReport(report) {
    const counts = report.source === "stat" ? "Counts of a command" : "Region report";
    const [kind, show] = report.kind === "profile" ? ["Profile", showProfile] : [counts, showRegions];
    document.title = `${report.title || kind} – Papillon`;
    d3.select("main").append("p").attr("class", "kind").text(kind);
    d3.select("main").append("h1").text(report.title || kind);
    addProblems(report.problems || []);
    show(report);
    addProvenanceSection();
}

document.addEventListener("DOMContentLoaded", () => {
    try {
        showReport(parseReport(document.getElementById("report").textContent));
    } catch (error) {
        addProblems([`This page is damaged or cut short, and cannot be drawn in full: ${error.message}`]);
        throw error;
    }
});

document.addEventListener("keydown", event => event.key === "Escape" && hideTooltip());
