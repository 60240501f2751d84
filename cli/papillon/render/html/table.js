/* A table that sorts, filters and shows one page of its rows at a time.
 *
 * A column has a `title`, and either `text(row)` or `number(row)`, by which it sorts. It may have
 * `draw(cell, row, isSorted)`, for other content than that, a `style`, its cells' class, and a `note`,
 * which stands under its title. */
/* exported Table, originColumn, shareColumn */
/* global addButton, addSearch, addOrigin, originWords, exact, formatNumber, formatShare */

const ROWS_ON_A_PAGE = 20;

function originColumn(originOf) {
    return {
        title: "Provenance",
        text: row => (originOf(row) ? originWords(originOf(row)).join(" ") : null),
        draw: (cell, row) => originOf(row) && addOrigin(cell, originOf(row)),
    };
}

function shareColumn(title, partOf, whole) {
    const draw = (cell, row) => {
        const percent = Math.min(100, (100 * Number(partOf(row))) / Number(whole)) || 0;
        cell.append("span").attr("class", "meter").append("span").style("width", `${percent}%`);
        cell.append("span").text(formatShare(partOf(row), whole));
    };
    return {title, number: partOf, draw, style: "share"};
}

/* Rows with no value come last, whichever the direction. */
function sortRows(rows, column, direction) {
    const keyOf = column.number ? row => exact(column.number(row)) : column.text;
    const isAbsent = key => key === null || key === undefined;
    const compare = ({key: a}, {key: b}) => isAbsent(a) - isAbsent(b) || direction * ((a > b) - (a < b));
    return rows.map(row => ({row, key: keyOf(row)})).sort(compare).map(({row}) => row);
}

class Table {
    /* `searchText(row)` is what the filter looks in. With `sortBy`, a column's index, the table starts
     * sorted; without, a button named `ownOrder` goes back to the order of `rows`. */
    constructor(section, {rows, columns, searchText, sortBy = null, ownOrder, isChosen = () => false}) {
        Object.assign(this, {rows, columns, searchText, isChosen, matches: null});
        addSearch(section.tools, "Filter", matches => {
            this.matches = matches;
            this.arrange();
        });
        this.ownOrder = ownOrder && addButton(section.tools, ownOrder, () => this.sort(null));

        const table = section.body.append("div").attr("class", "scroller").append("table");
        this.headings = table.append("thead").append("tr").selectAll("th").data(columns).enter().append("th")
            .attr({scope: "col", class: column => (column.number ? "number" : null)});
        this.headings.append("button").attr("type", "button").on("click", (column, index) => this.sort(index));
        this.headings.append("small");
        this.body = table.append("tbody");

        this.pager = section.body.append("div").attr("class", "pager");
        this.position = this.pager.append("span").attr("role", "status");
        this.previous = addButton(this.pager, "Previous", () => this.turn(-1));
        this.next = addButton(this.pager, "Next", () => this.turn(1));
        this.sort(sortBy);
    }

    sort(index) {
        if (index !== null)
            this.direction = index === this.sortBy ? -this.direction : this.columns[index].number ? -1 : 1;
        this.sortBy = index;
        this.refresh();
    }

    /* For when the columns' titles or values have changed. */
    refresh() {
        const isSorted = this.sortBy !== null;
        this.sorted = isSorted ? sortRows(this.rows, this.columns[this.sortBy], this.direction) : this.rows;
        const order = this.direction > 0 ? "ascending" : "descending";
        this.headings.attr("aria-sort", (column, index) => (index === this.sortBy ? order : null))
            .select("button").text(column => column.title);
        this.headings.select("small").text(column => column.note || "");
        if (this.ownOrder)
            this.ownOrder.attr("aria-disabled", !isSorted);
        this.arrange();
    }

    arrange() {
        this.shown = this.matches ? this.sorted.filter(row => this.matches(this.searchText(row))) : this.sorted;
        this.first = 0;
        this.draw();
    }

    turn(pages) {
        const first = this.first + pages * ROWS_ON_A_PAGE;
        if (first >= 0 && first < this.shown.length)
            this.first = first;
        this.draw();
    }

    markChosen() {
        this.body.selectAll("tr").attr("aria-current", row => (this.isChosen(row) ? "true" : null));
    }

    drawRow(row) {
        const line = this.body.append("tr").datum(row);
        for (const column of this.columns) {
            const cell = line.append("td").attr("class", column.style || (column.number ? "number" : null));
            if (column.draw)
                column.draw(cell, row, this.sortBy !== null || this.matches !== null);
            else if (column.number)
                cell.text(formatNumber(column.number(row)));
            else
                cell.attr("title", column.text(row)).append("span").text(column.text(row));
        }
    }

    draw() {
        const count = this.shown.length;
        const end = Math.min(count, this.first + ROWS_ON_A_PAGE);
        this.body.text("");
        this.shown.slice(this.first, end).forEach(row => this.drawRow(row));
        this.markChosen();
        const [from, to, of] = [this.first + 1, end, count].map(formatNumber);
        this.position.text(count ? `${from}–${to} of ${of}` : "Nothing matches");
        this.pager.attr("hidden", count > 0 && count <= ROWS_ON_A_PAGE ? "" : null);
        /* A button that was really disabled would lose the keyboard's focus. */
        this.previous.attr("aria-disabled", this.first === 0);
        this.next.attr("aria-disabled", end === count);
    }
}
