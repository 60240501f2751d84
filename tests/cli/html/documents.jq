# Report documents for the page's tests. jq would round a long whole number, so one is written as the
# string "whole:DIGITS", and html.sh takes the quotes off.

def hostile: ["</script><script>window.injected=1</script>", "<!--<script>", "__proto__", "constructor",
              "a\u2028b\u2029c", "\"'`\\", "<img src=x onerror=window.injected=1>", "{REPORT}&amp;",
              "\":12345678901234567890,"];

def report($kind; $title; $ranks):
  {format: "papillon-report", format_version: 1, kind: $kind, title: $title, ranks: $ranks, problems: []};
def quantity($name; $value; $unit; $provenance; $flags):
  {name: $name, value: $value, unit: $unit, provenance: $provenance, flags: $flags};
def node($name; $value; $children): {name: $name, value: $value, children: $children};
def misses($value): quantity("PAPI_L1_DCM"; $value; "misses"; "modelled"; ["scaled"]) + {period: 10, samples: 100};
def memory($series): {provenance: "kernel", flags: [], series: $series};

# A quantity of a region, from its value in each rank, which has one thread.
def spread($name; $unit; $provenance; $flags):
  map(values) as $known | ($known | add / length) as $mean
  | {min: ($known | min), mean: $mean, max: ($known | max), imbalance: (($known | max) / $mean - 1)} as $spread
  | quantity($name; $known | add; $unit; $provenance; $flags) + $spread + {ranks: ($spread + {values: .})};
def time: spread("real time"; "ns"; "kernel"; ["perturbed"]);
def instructions: spread("PAPI_TOT_INS"; "instructions"; "counted"; []);
def ipc($value): quantity("IPC"; $value; ""; "estimated"; ["perturbed"]);
def region($path; $calls; $values; $metrics):
  {name: $path[-1], depth: ($path | length - 1), path: $path, calls: $calls, values: $values, metrics: $metrics};

def profile: report("profile"; "./solver"; [0, 1, 3]) + {
  problems: ["rank 2 is missing"],
  event: misses(1000),
  functions: [{name: "main", module: "solver", file: "main.c", self: 50, total: 1000},
              {name: "solve", module: "solver", file: "solve.c", self: 250, total: 750},
              {name: "dot", module: "/lib/libblas.so", file: null, self: 700, total: 700}],
  lines: [{file: "solve.c", line: 9, function: "solve", self: 250}, {file: "dot.c", line: 31, function: "dot", self: 700}],
  threads: [{rank: 0, pid: 4000, tid: 4000, name: "first", value: 200}, {rank: 1, pid: 4001, tid: 4001, name: "second", value: 500},
            {rank: 3, pid: 4003, tid: 4003, name: "third", value: 300}],
  by_rank: [200, 500, 300],
  flame: node("all"; 1000; [node("main"; 1000; [node("solve"; 750; [node("dot"; 500; [])]), node("dot"; 200; [])])]),
  memory: memory([{"label": "rank 0", points: [[0, 1048576], [500, 4194304], [1000, 2097152]]},
                  {"label": "rank 1", points: [[0, 1048576], [250, 2097152]]}])};

def regions: report("regions"; "papi_hl_output"; [0, 1, 2]) + {regions: [
  region(["step"]; 3; [([200, 200, 400] | time), ([10, 20, 30] | instructions)];
         [ipc(1.5), quantity("Miss rate"; 2.5; "%"; "modelled"; [])]),
  region(["step", "halo"]; 30; [[50, null, 150] | time]; []),
  region(["step", "solve"]; 6; [([100, 100, 200] | time), ([5, 5, 5] | instructions)]; [ipc(2.25)]),
  region(["output"]; 3; [([60, 70, 70] | time), ([10, 10, 20] | instructions)]; [ipc(0.5)])]};

# A peak of each process, which cannot be added up; and an event that one region lacks, with no list of ranks.
def readings: report("regions"; "readings"; [0, 1]) + {regions: [
  region(["first"]; 2; [([30, 10] | spread("peak"; "bytes"; "kernel"; []) + {value: 30, summed: false, per_process: true, min: 0}),
                        ([6, 2] | instructions | del(.ranks.values) + {min: 1, mean: 2, max: 5, imbalance: 1.5})]; [])
    + {thread_count: 7, idle_thread_count: 3, rank_count: 2},
  region(["second"]; 2; [[null, 4] | time | .imbalance = null | .ranks.imbalance = null]; [])]};

def hostile_profile: report("profile"; hostile[0]; [0]) + {
  problems: hostile,
  event: (misses(9) + {name: hostile[0], unit: hostile[2], provenance: hostile[2], flags: [hostile[6]]}),
  functions: [hostile[] | {name: ., module: ., file: ., self: 1, total: 1}],
  lines: [hostile[] | {file: ., line: 1, function: ., self: 1}],
  threads: [hostile[] | {rank: null, pid: 1, tid: 1, name: ., value: 1}],
  by_rank: [9],
  flame: node("all"; 9; [hostile[] | node(.; 1; [])]),
  memory: memory([hostile[] | {"label": ., points: [[0, 1]]}])};

def hostile_regions: report("regions"; hostile[1]; [0, 1]) + {regions: [hostile[] | region([.]; 1;
  [hostile[] as $name | [1, 2] | spread($name; $name; "kernel"; [])]; [hostile[] as $name | ipc(1) + {name: $name}])]};

def long_numbers: report("regions"; "long"; [0, 1]) + {regions: [
  ["even", "whole:9007199254740992"], ["odd", "whole:9007199254740993"], ["last", "whole:9223372036854775807"]
  | region([.[0]]; 1; [quantity("PAPI_TOT_INS"; .[1]; ""; "counted"; [])
      + {ranks: {mean: 1.5e19, values: ["whole:9007199254740992", "whole:9007199254740993"]}}]; [])]};

def empty_profile: report("profile"; "true"; [0]) + {
  event: (misses(0) + {samples: 0}), functions: [], lines: [], threads: [], by_rank: [0],
  flame: node("all"; 0; []), memory: memory([])};

def empty_regions: report("regions"; "none"; []) + {regions: []};

# 10,000 ranks, 50,000 functions and lines, and 200,000 nodes. html.sh puts in the deep stack.
def large: report("profile"; "large"; [range(10000)]) + {
  event: misses(400000),
  functions: [range(50000) | {name: "f\(.)", module: "m", file: "f.c", self: ., total: (50000 - .)}],
  lines: [range(50000) | {file: "f.c", line: ., function: "f\(.)", self: .}],
  threads: [range(10000) | {rank: ., pid: ., tid: ., name: "t", value: 1}],
  by_rank: [range(10000) | if . == 7777 then 400 else 36 + . % 9 end],
  flame: node("all"; 400000; [(range(100) as $i | node("group\($i)"; 2000; [range(2000) | node("leaf\(.)"; 1; [])])), "deep stack"]),
  memory: memory([range(10000) | {"label": "rank \(.)", points: [[0, 1024], [100, 1024 * (. + 1)]]}]
                 + [{"label": "spiky", points: [range(50000) | [., if . == 31234 then 16777216 else 4096 end]]}])};
