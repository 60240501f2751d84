/* Where numbers came from. An origin is any object with `provenance` and `flags`. */
/* exported addOrigin, originWords, mergeOrigins, addProvenanceSection */
/* global addSection */

/* From the most direct to the least. */
const PROVENANCES = new Map([
    ["hardware", "The processor's own counters counted it."],
    ["kernel", "The kernel counted it."],
    ["counted", "Papillon's engine counted it exactly, in software."],
    ["modelled", "A model of the machine produced it. The real hardware may differ."],
    ["estimated", "It was derived from a clock."],
    ["reported", "The program's own code supplied it."],
    ["unknown", "The file that it was read from does not say."],
]);
const FLAGS = new Map([
    ["scaled", "The counters were shared, so it was extrapolated from part of the time."],
    ["perturbed", "The engine ran meanwhile. Its cost has been taken off times and cycles, as far as it is known."],
    ["rough", "The run was mostly translation, so this time is too uncertain for a rate."],
    ["user mode only", "Kernel mode was asked for too, but could not be counted."],
    ["incomplete", "Some of the command's work is missing from it."],
    ["shared", "It is of a whole node, socket or cgroup, with whatever else ran there."],
    ["mean reading", "It is the mean over time of a level that was read now and then."],
    ["coarse", "Its sensor moves on about ten times a second, which is too seldom for so short a time."],
    ["greatest reading", "It is a level that was read now and then. A brief peak may have been missed."],
    ["at least", "Several threads or ranks counted the same process or node, and only the greatest count is used."],
]);

function originWords(origin) {
    return [origin.provenance || "unknown", ...(origin.flags || [])];
}

/* The origin of what is worked out from them all. */
function mergeOrigins(origins) {
    const order = [...PROVENANCES.keys()];
    const place = word => (PROVENANCES.has(word) ? order.indexOf(word) : order.length - 1);
    return {
        provenance: order[d3.max(origins, origin => place(origin.provenance))],
        flags: [...new Set(origins.flatMap(origin => origin.flags || []))],
    };
}

function addBadge(parent, word, isFlag) {
    const title = (isFlag ? FLAGS : PROVENANCES).get(word);
    parent.append("span").attr({class: isFlag ? "badge flag" : "badge", "data-word": word, title}).text(word);
}

function addOrigin(parent, origin) {
    const badges = parent.append("span").attr("class", "origin");
    originWords(origin).forEach((word, index) => {
        if (index > 0)
            badges.append(() => document.createTextNode(" "));
        addBadge(badges, word, index > 0);
    });
}

function addProvenanceSection() {
    const note = "A number has one provenance, and may have flags. One that is worked out from others has the " +
        "least direct provenance among them, and all their flags.";
    const legend = addSection("provenance", "Provenance", note).body.attr("class", "glossary");
    for (const meanings of [PROVENANCES, FLAGS]) {
        const list = legend.append("dl");
        for (const [word, meaning] of meanings) {
            addBadge(list.append("dt"), word, meanings === FLAGS);
            list.append("dd").text(meaning);
        }
    }
}
