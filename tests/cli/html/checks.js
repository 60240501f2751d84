/* Goes last in a copy of the page. It works the page as a user would, with the checks that have the name
 * of the page's file, and leaves a `verdict` for the window around it. */
(() => {
    const all = selector => [...document.querySelectorAll(selector)];
    const one = selector => document.querySelector(selector);
    const texts = selector => all(selector).map(element => element.textContent.trim());
    const named = (selector, text) => all(selector).find(element => element.textContent === text);
    const column = (id, number) => texts(`#${id} td:nth-child(${number})`);
    const row = (id, number) => texts(`#${id} tbody tr:nth-child(${number}) td`);
    const click = (id, text) => named(`#${id} button`, text).click();
    const tooltip = () => texts("#tooltip:not([hidden]) > *");
    const rounded = number => Math.round(number * 100) / 100;
    const faults = [];
    let checked = 0;

    function same(actual, expected) {
        const [got, wanted] = [actual, expected].map(value => JSON.stringify(value));
        checked++;
        if (got !== wanted)
            faults.push(`${got} is not ${wanted} ${new Error().stack.split("\n")[2]}`);
    }

    function press(selector, ...keys) {
        for (const key of keys)
            one(selector).dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    }

    function enter(selector, value) {
        one(selector).value = value;
        ["input", "change"].forEach(type => one(selector).dispatchEvent(new Event(type)));
    }

    function hover(element) {
        const {left, top, width} = element.getBoundingClientRect();
        element.dispatchEvent(new MouseEvent("mousemove", {clientX: left + width / 2, clientY: top, bubbles: true}));
    }

    /* Each frame's name, row, and left edge and width as shares of the graph, as they are on the screen. */
    function frames() {
        const whole = one(".flame > div").getBoundingClientRect();
        return all(".frame").map(frame => {
            const {left, top, width, height} = frame.getBoundingClientRect();
            const shares = [left - whole.left, width].map(pixels => rounded(pixels / whole.width));
            return [frame.textContent, Math.round((top - whole.top) / height), ...shares].join(" ");
        }).sort();
    }

    /* Reads a place in a chart off the labels of its axis, as a person would. */
    function readAxis(id, axis, place) {
        const ticks = all(`#${id} .axis.${axis} .tick`);
        const placeOf = tick => tick.transform.baseVal[0].matrix[axis === "x" ? "e" : "f"];
        const [zero, last] = [ticks[0], ticks[ticks.length - 1]];
        return rounded((parseFloat(last.textContent) * (place - placeOf(zero))) / (placeOf(last) - placeOf(zero)));
    }

    const bars = (selector = ".bars rect") =>
        all(`#ranks ${selector}`).map(bar => readAxis("ranks", "y", bar.y.baseVal.value));

    function curve(index) {
        const points = all("#memory .line")[index].getAttribute("d").slice(1).split("L").map(pair => pair.split(","));
        return points.map(([x, y]) => [readAxis("memory", "x", x), readAxis("memory", "y", y)]);
    }

    function checkTables() {
        same(row("functions", 1), ["dot", "700", "70.0%", "modelled scaled", "700", "70.0%", "libblas.so", ""]);
        same(column("functions", 1), ["dot", "solve", "main"]);
        click("functions", "Total");
        same(column("functions", 5), ["1,000", "750", "700"]);
        click("functions", "Total");
        same(column("functions", 5), ["700", "750", "1,000"]);
        same(texts("#functions [aria-sort=ascending] button"), ["Total"]);
        click("functions", "Function");
        same(column("functions", 1), ["dot", "main", "solve"]);
        enter("#functions input", " BLAS ");
        same(column("functions", 1), ["dot"]);
        same(row("lines", 1), ["dot.c:31", "700", "70.0%", "modelled scaled", "dot"]);
        same(row("threads", 1), ["second", "500", "50.0%", "modelled scaled", "1", "4001", "4001"]);
    }

    function checkFlame() {
        const whole = ["all 0 0 1", "dot 2 0.75 0.2", "dot 3 0 0.5", "main 1 0 1", "solve 2 0 0.75"];
        same(frames(), whole);
        hover(named(".frame", "solve"));
        same(tooltip(), ["solve", "PAPI_L1_DCM: 750 misses", "75.0% of all, 75.0% of its parent", "modelled scaled"]);
        named(".frame", "solve").click();
        same(frames(), ["all 0 0 1", "dot 3 0 0.67", "main 1 0 1", "solve 2 0 1"]);
        click("flame", "Reset zoom");
        same(frames(), whole);
        press(".flame", "ArrowDown", "ArrowDown", "ArrowRight", "Enter");
        same(frames(), ["all 0 0 1", "dot 2 0 1", "main 1 0 1"]);
        press(".flame", "Escape");
        same(frames(), whole);
        enter("#flame input", "O");
        same(texts(".frame.match").sort(), ["dot", "dot", "solve"]);
        same(texts("#flame .status strong"), ["3 frames found, 95.0% of all"]);
    }

    /* This file stands inside a script element too. */
    const HOSTILE = ["\x3c/script>\x3cscript>window.injected=1\x3c/script>", "\x3c!--\x3cscript>", "__proto__",
        "constructor", "a\u2028b\u2029c", "\"'`\\", "<img src=x onerror=window.injected=1>", "{REPORT}&amp;",
        '":12345678901234567890,'];

    const checks = {
        profile() {
            same(texts(".problems li"), ["rank 2 is missing"]);
            same(texts("main > .figures .origin"), ["modelled scaled", "kernel"]);
            checkTables();
            checkFlame();
            same(curve(0), [[0, 1], [0.5, 4], [1, 2]]);
            same(curve(1), [[0, 1], [0.25, 2]]);
            press("#memory svg", "End");
            same(tooltip(), ["At 1 s", "rank 0: 2 MiB", "kernel"]);
            same(bars(), [200, 500, 300]);
            same(readAxis("ranks", "y", one(".mean").y1.baseVal.value), 333.33);
            same(texts("#ranks .value"), ["200 misses", "333.3 misses", "500 misses", "50.0%"]);
            same(texts("#ranks .figures .origin"), Array(4).fill("modelled scaled"));
            hover(all(".bars rect")[2]);
            same(tooltip(), ["Rank 3", "300 misses", "modelled scaled"]);
            same(texts("main .badge").filter(word => !texts("#provenance dt").includes(word)), []);
        },

        recording() {
            same(texts("main > .figures .origin"), ["counted", "kernel perturbed"]);
            same(texts("main > .figures .value").pop(), "5.52 MiB");
            same(column("functions", 2).slice(0, 4), ["20,000,038", "20,000,038", "20,000,038", "12,187,950"]);
            same(frames().filter(frame => frame.includes(" 1 ")).sort(),
                ["[not sampled] 1 0.83 0.17", "solver+0x2330 1 0 0.83"]);
            same(column("threads", 1), ["exe", "solver", "env", "solver"]);
            same(texts(".legend li")[0], "env (1460): peak 4.469 MiB kernel perturbed");
        },

        regions() {
            const appearance = ["step", "halo", "solve", "output"];
            same(column("regions", 1), appearance);
            same(one("[name=event]").value, "PAPI_TOT_INS");
            enter("[name=event]", "real time");
            same(row("regions", 1),
                ["step", "3", "800", "kernel perturbed", "200", "266.7", "400", "50.0%", "1.5 estimated perturbed"]);
            same(frames(),
                ["All regions 0 0 1", "halo 2 0 0.2", "output 1 0.8 0.2", "solve 2 0.2 0.4", "step 1 0 0.8"]);
            click("regions", "IPC");
            same(column("regions", 1), ["solve in step", "step", "output", "halo in step"]);
            click("regions", "IPC");
            same(column("regions", 1), ["output", "step", "solve in step", "halo in step"]);
            click("regions", "Order of appearance");
            same(column("regions", 1), appearance);
            enter("[name=metric]", "Miss rate");
            same(column("regions", 9), ["2.5 modelled", "–", "–", "–"]);
            same(texts("#details .value"), ["800 ns", "60 instructions", "1.5", "2.5 %"]);
            same(bars(), [200, 200, 400]);
            click("regions", "halo");
            same(bars(), [50, 150]);
            same(texts("#ranks .value"), ["50 ns", "100 ns", "150 ns", "50.0%"]);
            enter("[name=event]", "PAPI_TOT_INS");
            same(column("regions", 3), ["60", "–", "15", "40"]);
            same(column("regions", 4), ["counted", "", "counted", "counted"]);
            same(texts("#ranks .empty"), ["No rank has a value."]);
            same(frames(), ["All regions 0 0 1", "output 1 0.6 0.4", "solve 2 0 0.15", "step 1 0 0.6"]);
            click("regions", "output");
            same(bars(), [10, 10, 20]);
        },

        readings() {
            same(texts("#regions th").slice(2, 5), ["Greatestbytes", "Provenance", "Minimumof ranks"]);
            same(row("regions", 1), ["first", "2", "30", "kernel", "10", "20", "30", "50.0%"]);
            same(texts("main > div > .figures dt"), ["Regions", "Ranks"]);
            same(one(".flame").clientWidth, 0);
            same(texts("#details dt"), ["peak (greatest)", "PAPI_TOT_INS"]);
            enter("[name=event]", "PAPI_TOT_INS");
            same(frames(), ["All regions 0 0 1", "first 1 0 1"]);
            same(texts("#flame .status"), ["All regions: 8 instructions counted incomplete"]);
            same(row("regions", 1).slice(4), ["1", "2", "5", "150.0%"]);
            enter("[name=over]", "ranks");
            same(row("regions", 1).slice(4), ["2", "4", "6", "50.0%"]);
            same(texts("#ranks .empty"), ["This report does not list each rank's value."]);
            same(one("#regions").textContent.includes("leave out 3 idle threads"), true);
            enter("[name=event]", "real time");
            click("regions", "second");
            same(row("regions", 2).slice(4, 7), ["4", "4", "4"]);
            same([one("#ranks .figures").textContent, row("regions", 2)[7]].some(text => text.includes("%")), false);
        },

        /* In each of five steps, relax takes 4 operations for an inner cell: 20 * (side - 2)^2 in all. */
        solver() {
            same(column("regions", 1), ["set up", "solve", "step", "relax", "residual", "copy"]);
            same(column("regions", 2), ["3", "3", "15", "15", "15", "15"]);
            same(row("regions", 4).slice(2, 8), ["2,752,240", "counted", "192,080", "917,413", "1,776,080", "93.6%"]);
            same(texts("#regions th")[7], "Imbalanceof ranks");
            click("regions", "relax");
            same(texts("#ranks dd.note").slice(0, 3), ["rank 0", "3 ranks", "rank 1"]);
            same(bars(), [0.19, 1.78, 0.78]);
            same(texts("#details .origin").slice(0, 3), ["estimated perturbed", "kernel perturbed", "counted"]);
        },

        stat() {
            same(texts(".problems li"), ["the command ended with status 3"]);
            same(column("regions", 4), ["counted"]);
            same(texts("#regions th button").includes("Imbalance"), false);
            same(texts("#details dt").includes("peak memory (greatest)"), true);
        },

        hostile_profile() {
            same(texts("h1"), [HOSTILE[0]]);
            same(texts(".problems li"), HOSTILE);
            ["functions", "threads", "memory"].forEach(id => same(column(id, 1), HOSTILE));
            same(column("lines", 5), HOSTILE);
            same(all("#functions td:last-child").map(cell => cell.title), HOSTILE);
            same(texts(".frame").slice(1), HOSTILE);
            hover(named(".frame", HOSTILE[6]));
            same(tooltip()[0], HOSTILE[6]);
            same(all("#ranks").length, 0);
        },

        hostile_regions() {
            same(column("regions", 1), HOSTILE);
            same(texts("[name=event] option"), HOSTILE);
            same(texts("#details dt"), [...HOSTILE, ...HOSTILE]);
            enter("[name=event]", "__proto__");
            click("regions", HOSTILE[6]);
            same(texts("#ranks .head .note"), [`__proto__ of ${HOSTILE[6]}, in each rank.`]);
            same(bars(), [1, 2]);
        },

        long_numbers() {
            click("regions", "Total");
            same(column("regions", 3), ["9,223,372,036,854,775,807", "9,007,199,254,740,993", "9,007,199,254,740,992"]);
            same(column("regions", 6)[0], "1.500000000e+19");
            same(texts("#flame .status > *")[0], "All regions: 9,241,386,435,364,257,792");
            same(texts("#ranks .value")[2], "9,007,199,254,740,993");
        },

        empty_profile() {
            same(all(".empty").map(note => note.closest("section").id),
                ["flame", "functions", "lines", "threads", "memory"]);
            press(".flame", "ArrowDown", "ArrowLeft", "Enter");
        },

        empty_regions() {
            same(texts(".empty"), ["No region was measured."]);
        },

        large() {
            same(all("*").length < 10000, true);
            same(texts("#functions .pager span"), ["1–20 of 50,000"]);
            click("functions", "Next");
            same(column("functions", 1)[0], "f49979");
            click("functions", "Total");
            same(column("functions", 1)[0], "f0");
            enter("#lines input", "f.c:43210");
            same(column("lines", 2), ["43,210"]);
            same(texts(".frame").filter(name => name === "deep").length, 1000);
            enter("#flame input", "leaf1999");
            same(texts("#flame .status strong"), ["100 frames found, <0.1% of all"]);
            same(bars(".most .greatest"), [400]);
            same(texts("#ranks dd.note")[2], "rank 7777");
            same(texts(".legend li")[0], "spiky: peak 16 MiB kernel");
            same(curve(0).length < 3000 && curve(0).some(([, mebibytes]) => mebibytes === 16), true);
            enter("#memory input", "rank 1023");
            click("memory", "rank 1023");
            same(texts(".legend li")[5], "rank 1023: peak 1 MiB kernel");
        },
    };

    function checkAnyPage() {
        same(window.injected, undefined);
        same(all("[src], [href]:not([href^='#']):not([href^='data:'])").length, 0);
        same(performance.getEntriesByType("resource").length, 0);
        same(one("[http-equiv=Content-Security-Policy]").content.startsWith("default-src 'none';"), true);
        same(one("main").textContent.match(/NaN|undefined|Infinity|null/), null);
        same(document.documentElement.scrollWidth <= window.innerWidth, true);
    }

    window.addEventListener("load", () => {
        const name = location.pathname.match(/(\w+)\.html$/)[1];
        try {
            checks[name]();
            checkAnyPage();
        } catch (error) {
            faults.push(error.stack);
        }
        window.verdict = `\n${name} ${faults.length ? `failed: ${faults.join("\n")}` : `passed ${checked} checks`}\n`;
    });
})();
