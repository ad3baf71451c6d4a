//! The loader refuses each way to break causality, uniqueness or a limit, and names it.

use sworn_math::Axis;
use sworn_program::{
    Decay, DeltaRule, Graph, Op, Program, Range, Rotation, RowId, Table, Version, limits,
};

use crate::toy::{
    self, BLOCK, EARLIER, EMBEDDING, HEAD, INPUT, TOKEN, VOCABULARY, WIDTH, einsum, linear, shift,
    weight,
};

const ROW: [Axis; 2] = [TOKEN, WIDTH];
const PAIRS: [Axis; 2] = [TOKEN, EARLIER];

#[track_caller]
fn assert_refused(graph: Graph, problem: &str) {
    assert_eq!(Program::load(graph).map(drop).map_err(|error| error.problem), Err(problem));
}

#[track_caller]
fn assert_block_refused(ops: &[Op], problem: &str) {
    assert_refused(toy::graph(2, ops), problem);
}

/// The graph loads with `limit`, and is refused with one more.
#[track_caller]
fn assert_limit(limit: usize, problem: &str, graph: impl Fn(usize) -> Graph) {
    Program::load(graph(limit)).unwrap();
    assert_refused(graph(limit + 1), problem);
}

fn changed(change: impl FnOnce(&mut Graph)) -> Graph {
    let mut graph = toy::graph(2, &[]);
    change(&mut graph);
    graph
}

/// With `ops` after the head's input and weight.
fn with_head(ops: &[Op]) -> Graph {
    let mut graph = with_rotation(1, 8);
    graph.kinds[HEAD].nodes.splice(2..2, toy::stage(ops.to_vec()).nodes);
    graph
}

fn rotation(frequencies: usize, fraction_bits: u32) -> Op {
    let axes = [WIDTH, Axis(4), Axis(5)];
    Op::Rotation(Rotation { axes, frequencies: vec![1; frequencies], fraction_bits })
}

fn with_rotation(frequencies: usize, fraction_bits: u32) -> Graph {
    let mut graph = toy::graph(2, &[rotation(frequencies, fraction_bits)]);
    graph.axes.extend([2, frequencies]);
    graph
}

#[test]
fn a_refusal_says_where_and_why() {
    let error = Program::load(toy::graph(2, &[Op::Sum(INPUT), Op::Sum(1)])).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the program is refused: node 2 of kind 1 reduces the token axis"
    );
}

#[test]
fn a_program_that_reads_a_later_token_is_refused() {
    let (earlier, scores) = (Op::Earlier(INPUT), einsum(INPUT, 1, &PAIRS));
    let after_scores = |op| [earlier.clone(), scores.clone(), op];
    Program::load(toy::graph(2, &after_scores(einsum(2, 1, &ROW)))).unwrap();

    // Each of these would hand row j what the rows i ≥ j hold.
    assert_block_refused(&[einsum(INPUT, INPUT, &[WIDTH])], "sums over the token axis");
    assert_block_refused(&after_scores(einsum(2, 2, &[EARLIER])), "sums over the token axis");
    let swapped = linear(&[2], &[EARLIER, TOKEN]);
    assert_block_refused(&after_scores(swapped), "has a token axis where none can be");
    assert_block_refused(&after_scores(Op::Earlier(2)), "needs a row tensor");
    let outside = "reads earlier rows outside a pair";
    assert_block_refused(&[earlier.clone(), linear(&[1], &[WIDTH, TOKEN, EARLIER])], outside);
    assert_block_refused(&[earlier.clone(), einsum(1, INPUT, &PAIRS)], outside);
    assert_block_refused(&[earlier.clone(), Op::Sum(1)], outside);
    assert_block_refused(&[earlier.clone(), weight(&[WIDTH]), einsum(2, 1, &[EARLIER])], outside);
    let all_rows = einsum(INPUT, 1, &ROW);
    assert_block_refused(&[earlier, all_rows], "sums an axis of one operand only");
    let picked = Op::Embed { table: INPUT, by: RowId::Token };
    assert_block_refused(&[picked], "has a token axis where none can be");
    let by_channel =
        [linear(&[], &[VOCABULARY, TOKEN, EARLIER]), Op::Embed { table: 1, by: RowId::Token }];
    assert_block_refused(&by_channel, "has a token axis where none can be");
}

#[test]
fn a_program_that_depends_on_the_length_is_refused() {
    let ones = linear(&[], &[TOKEN]);
    assert_block_refused(&[ones.clone(), Op::Sum(1)], "reduces the token axis");
    assert_block_refused(&[ones, Op::BelowMax { x: 1, bits: 4 }], "reduces the token axis");
    assert_block_refused(&[linear(&[INPUT], &[WIDTH])], "drops an axis of a term");
    assert_block_refused(&[linear(&[], &[WIDTH, TOKEN])], "has a token axis where none can be");
    assert_block_refused(&[weight(&ROW)], "has a token axis where none can be");
    let constant = Op::Constant { axes: vec![TOKEN], values: vec![0; 4] };
    assert_block_refused(&[constant], "has a token axis where none can be");
    assert_block_refused(&[weight(&[WIDTH]), Op::Earlier(1)], "needs a row tensor");
}

/// The head's rows start at the prompt's end, so their numbers would tell it the prompt's length.
#[test]
fn a_head_that_knows_its_rows_numbers_is_refused() {
    for op in [Op::Earlier(INPUT), Op::Embed { table: 1, by: RowId::Token }, rotation(1, 8)] {
        assert_refused(with_head(&[op]), "is in the head but is not row by row");
    }
    assert_refused(with_head(&[linear(&[], &PAIRS)]), "is in the head but has pairs");
}

#[test]
fn a_hint_too_wide_to_be_unique_is_refused() {
    let narrow = Range::signed(1);
    let reciprocal =
        |x_bits, result_bits| Op::Reciprocal { x: 0, numerator: 1, x_bits, result_bits };
    let root = |x_bits, result_bits| Op::InverseRoot { x: 0, numerator: 1, x_bits, result_bits };
    let ops: [&dyn Fn(u32) -> Op; 7] = [
        &|bits| shift(INPUT, bits, narrow),
        &|bits| shift(INPUT, 1, Range::unsigned(bits)),
        &|bits| Op::Divide { x: INPUT, divisor: 3, result: Range::signed(bits) },
        &|bits| Op::BelowMax { x: INPUT, bits },
        &|bits| reciprocal(bits, 1),
        &|bits| reciprocal(1, bits),
        &|bits| root(bits, 1),
    ];
    let wraps = "has a range so wide that it could wrap";
    for op in ops {
        assert_limit(120, wraps, |bits| toy::graph(2, &[op(bits as u32)]));
        assert_block_refused(&[op(u32::MAX)], wraps);
    }
    assert_limit(100, wraps, |bits| changed(|graph| graph.logit_gap_bits = bits as u32));
    let too_fine = "has too fine logits";
    assert_limit(64, too_fine, |bits| changed(|graph| graph.logit_fraction_bits = bits as u32));
    let graph = |bits| toy::graph(2, &[root(120, bits as u32)]);
    assert_limit(64, "has a root so wide that it could wrap", graph);
}

#[test]
fn a_divisor_or_a_numerator_out_of_bounds_is_refused() {
    let divide = |divisor| Op::Divide { x: INPUT, divisor, result: Range::signed(8) };
    assert_limit(1 << 62, "has a divisor out of bounds", |by| toy::graph(2, &[divide(by as u64)]));
    assert_block_refused(&[divide(0)], "has a divisor out of bounds");
    let both = |numerator| {
        let (x, x_bits, result_bits) = (INPUT, 120, 64);
        [
            Op::Reciprocal { x, numerator, x_bits, result_bits },
            Op::InverseRoot { x, numerator, x_bits, result_bits },
        ]
    };
    Program::load(toy::graph(2, &both((1 << 125) - 1))).unwrap();
    for op in [0, -1, 1 << 125].into_iter().flat_map(both) {
        assert_block_refused(&[op], "has a numerator out of bounds");
    }
}

#[test]
fn a_slope_a_decay_or_a_window_out_of_bounds_is_refused() {
    let sloped = |slope| {
        let table =
            Table { lowest: 0, bits: 2, first_stored: 1, values: vec![1], slope: slope as i32 };
        changed(|graph| graph.tables = vec![table])
    };
    assert_limit((1 << 30) - 1, "has a table whose slope leaves 32 bits", sloped);

    let decay = |dropped_bits: usize, index_bits: usize, rate: usize, value_bits: usize| {
        let decay = Decay { rate: rate as u64, value_bits: value_bits as u32 };
        let [dropped_bits, index_bits] = [dropped_bits, index_bits].map(|bits| bits as u32);
        toy::graph(2, &[Op::Decay { x: INPUT, dropped_bits, index_bits, decay }])
    };
    let problem = "has a decay out of bounds";
    assert_limit(96, problem, |bits| decay(bits, 1, 1 << 20, 1));
    assert_limit(24, problem, |bits| decay(0, bits, 1 << 20, 1));
    assert_limit(1 << 37, problem, |rate| decay(0, 1, rate, 1));
    assert_limit(30, problem, |bits| decay(0, 1, 1 << 20, bits));
    for graph in [decay(0, 0, 1 << 20, 1), decay(0, 1, (1 << 20) - 1, 1), decay(0, 1, 1 << 20, 0)] {
        assert_refused(graph, problem);
    }

    let of_vector = Op::Decay {
        x: 1,
        dropped_bits: 0,
        index_bits: 1,
        decay: Decay { rate: 1 << 20, value_bits: 1 },
    };
    assert_block_refused(&[weight(&[WIDTH]), of_vector], "needs an axis for its tops");

    let window = |len| changed(|graph| graph.kinds[BLOCK].window = Some(len));
    assert_limit(3, "has a window out of bounds", window);
    assert_refused(window(0), "has a window out of bounds");
}

#[test]
fn recent_rows_are_only_a_few_and_only_of_rows_before_the_head() {
    let recent = |x| Op::Recent { x, taps: VOCABULARY };
    let with_taps = |taps| {
        let mut graph = toy::graph(2, &[Op::Recent { x: INPUT, taps: Axis(4) }]);
        graph.axes.push(taps);
        graph
    };
    assert_limit(16, "has too many taps", with_taps);
    let refusal = Program::load_as(Version::One, with_taps(2)).unwrap_err();
    assert_eq!(refusal.problem, "is an operation that version 1 lacks");
    assert_refused(with_head(&[recent(INPUT)]), "is in the head but is not row by row");
    assert_block_refused(&[weight(&[WIDTH]), recent(1)], "needs a row tensor");
    let pairs = [Op::Earlier(INPUT), einsum(INPUT, 1, &PAIRS), recent(2)];
    assert_block_refused(&pairs, "needs a row tensor");
    assert_block_refused(&[Op::Recent { x: INPUT, taps: WIDTH }], "repeats an axis");
}

/// Node 1 has a key's axes, 2 a value's and 3 a rate's. Each rule gets the change.
fn with_delta_rules(count: usize, channels: usize, change: impl Fn(&mut DeltaRule)) -> Graph {
    let [group, channel, width] = [4, 5, 6].map(Axis);
    let mut rule = DeltaRule {
        queries: 1,
        keys: 1,
        values: 2,
        fading: 3,
        damping: 3,
        table: 0,
        chunk: 4,
        key_bits: 1,
        weight_bits: 1,
        clock_bits: 1,
        range: Range::signed(8),
    };
    change(&mut rule);
    let operands = [&[channel][..], &[group, width], &[group]];
    let operands = operands.map(|axes| linear(&[INPUT], &[&ROW, axes].concat()));
    let mut graph = toy::graph(2, &[&operands[..], &vec![Op::DeltaRule(rule); count]].concat());
    graph.axes.extend([2, channels, 2]);
    graph
}

#[test]
fn a_delta_rule_that_could_wrap_or_whose_operands_do_not_fit_is_refused() {
    type Set = fn(&mut DeltaRule, usize);
    type Change = fn(&mut DeltaRule);
    let limits: [(usize, Set); 5] = [
        (256, |rule, len| rule.chunk = len),
        (15, |rule, bits| rule.key_bits = bits as u32),
        (23, |rule, bits| rule.weight_bits = bits as u32),
        (28, |rule, bits| rule.clock_bits = bits as u32),
        (32, |rule, bits| rule.range.bits = bits as u32),
    ];
    let (beyond, misfit) =
        ("has a delta rule out of bounds", "has operands whose axes do not fit a delta rule");
    for (limit, set) in limits {
        assert_limit(limit, beyond, |value| with_delta_rules(1, 2, |rule| set(rule, value)));
    }
    let changes: [(Change, &str); 9] = [
        (|rule| rule.chunk = 0, beyond),
        (|rule| rule.range.bits = 0, beyond),
        (|rule| rule.range.signed = false, beyond),
        (|rule| rule.table = 1, "has no such table"),
        (|rule| rule.queries = 3, misfit),
        (|rule| rule.keys = INPUT, misfit),
        (|rule| rule.values = 3, misfit),
        (|rule| rule.fading = 1, misfit),
        (|rule| rule.damping = 1, misfit),
    ];
    for (change, problem) in changes {
        assert_refused(with_delta_rules(1, 2, change), problem);
    }
    assert_limit(1, "is its stage's second delta rule", |count| with_delta_rules(count, 2, |_| ()));
    assert_limit(256, "has too long a key", |channels| with_delta_rules(1, channels, |_| ()));
    // Its states would have one axis twice.
    let square = with_delta_rules(1, 2, |rule| (rule.queries, rule.keys) = (3, 3));
    assert_refused(square, "repeats an axis");
    // Only its pairs are too large.
    let mut long = Graph { context: 1 << 18, ..with_delta_rules(1, 2, |_| ()) };
    long.axes[2] = 1 << 9;
    Program::load(long.clone()).unwrap();
    long.axes[2] += 1;
    assert_refused(long, "is too large a tensor");
    for slope in [0, 1] {
        assert_limit((1 << 23) - 1, "has too large a weight", |largest| {
            let table = Table::with_slope(0, 2, slope, |row| largest as i32 - slope * (3 - row));
            Graph { tables: vec![table], ..with_delta_rules(1, 2, |_| ()) }
        });
    }
    let refusal = Program::load_as(Version::One, with_delta_rules(1, 2, |_| ())).unwrap_err();
    assert_eq!(refusal.problem, "is an operation that version 1 lacks");
}

#[test]
fn a_top_k_out_of_bounds_or_over_tokens_is_refused() {
    let top_k = |places: usize, choices: usize, bits: usize| {
        let mut graph =
            toy::graph(places, &[Op::TopK { x: INPUT, choices: Axis(4), bits: bits as u32 }]);
        graph.axes.push(choices);
        graph
    };
    assert_limit(5, "makes too many choices", |choices| top_k(5, choices, 8));
    assert_limit(64, "makes too many choices", |choices| top_k(99, choices, 8));
    assert_limit(100, "has a top-k out of bounds", |bits| top_k(1 << 20, 1, bits));
    assert_refused(top_k(5, 2, 0), "has a top-k out of bounds");
    let refusal = Program::load_as(Version::One, top_k(5, 2, 8)).unwrap_err();
    assert_eq!(refusal.problem, "is an operation that version 1 lacks");

    let of = |x, choices| Op::TopK { x, choices, bits: 8 };
    let pairs = einsum(INPUT, 1, &[WIDTH, TOKEN, EARLIER]);
    let problem = "needs rows with a fixed axis";
    assert_block_refused(&[Op::Sum(INPUT), of(1, WIDTH)], problem);
    assert_block_refused(&[weight(&[WIDTH, VOCABULARY]), of(1, WIDTH)], problem);
    assert_block_refused(&[Op::Earlier(INPUT), pairs, of(2, WIDTH)], problem);
    assert_block_refused(&[of(INPUT, WIDTH)], "repeats an axis");
    assert_block_refused(&[of(INPUT, EARLIER)], "has a token axis where none can be");
}

#[test]
fn only_an_earlier_decay_has_a_top() {
    let decay = Decay { rate: 1 << 20, value_bits: 1 };
    let decay = Op::Decay { x: INPUT, dropped_bits: 0, index_bits: 1, decay };
    Program::load(toy::graph(2, &[decay.clone(), Op::Top(1)])).unwrap();
    assert_block_refused(&[Op::Top(INPUT)], "needs a decay");
    assert_block_refused(&[Op::Top(99)], "needs a decay");
    assert_block_refused(&[Op::Top(2), decay], "reads a node that does not come before it");
}

/// A row's input is its place, so the only way to give an input a second row is to store too many.
#[test]
fn a_table_with_more_rows_than_inputs_is_refused() {
    let with = |bits, first_stored, rows| {
        let table = Table { lowest: 0, bits, first_stored, values: vec![0; rows], slope: 0 };
        changed(|graph| graph.tables = vec![table])
    };
    let misfit = "has a table whose rows do not fit it";
    assert_limit(8, misfit, |rows| with(3, 0, rows));
    assert_limit(6, misfit, |first| with(3, first, 2));
    assert_refused(with(3, 0, 0), misfit);
    assert_refused(with(3, usize::MAX, 1), misfit);
    assert_limit(24, "has a table out of bounds", |bits| with(bits as u32, 0, 1));
    assert_refused(with(0, 0, 1), "has a table out of bounds");
    assert_block_refused(&[Op::Table { x: INPUT, table: 1 }], "has no such table");
}

#[test]
fn an_expression_past_the_degree_limit_is_refused() {
    assert_limit(limits::DEGREE, "has an expression of too high a degree", |degree| {
        let powers = (0..degree - 1).flat_map(|power| {
            [einsum(2 * power, INPUT, &ROW), linear(&[2 * power + 1, INPUT], &ROW)]
        });
        toy::graph(2, &powers.collect::<Vec<_>>())
    });
}

#[test]
fn the_degree_limit_holds_in_every_kind_of_stage() {
    for (kind, x, axes) in [(EMBEDDING, 1, ROW), (HEAD, 2, [TOKEN, VOCABULARY])] {
        let mut graph = toy::graph(2, &[]);
        let stage = &mut graph.kinds[kind];
        let power = (0..6).fold(x, |x, _| stage.push("square", einsum(x, x, &axes)));
        stage.push("output", shift(power, 1, Range::signed(4)));
        assert_refused(graph, "has an expression of too high a degree");
    }
}

/// A constrained greedy choice multiplies the logits twice: by the chosen id, and by the allowed ones.
#[test]
fn the_degree_limit_holds_under_every_decoding_rule() {
    assert_limit(limits::DEGREE - 2, "has an expression of too high a degree", |degree| {
        let mut graph = toy::graph(2, &[]);
        let (head, axes) = (&mut graph.kinds[HEAD], [TOKEN, VOCABULARY]);
        let weight = head.push("factor", weight(&[VOCABULARY]));
        (2..degree).fold(2, |x, _| head.push("power", einsum(x, weight, &axes)));
        graph
    });
}

#[test]
fn a_program_whose_claims_multiply_is_refused() {
    let doubling = |steps: usize| {
        let sums = (0..steps).map(|node| linear(&[node, node], &ROW));
        toy::graph(2, &sums.chain([Op::Table { x: steps, table: 0 }]).collect::<Vec<_>>())
    };
    assert_limit(10, "leads to too many claims", doubling);
    assert_refused(doubling(500), "leads to too many claims");
}

/// The paths that a rule, a method or a past adds leave room for so many further lookups.
#[test]
fn claims_are_counted_in_the_largest_circuits() {
    let most = |version, kind: usize, graph: Graph| {
        let loads = |lookups: &usize| {
            let mut graph = graph.clone();
            let last = graph.kinds[kind].nodes.pop().unwrap();
            let stage = &mut graph.kinds[kind];
            let doubled = (0..3).fold(INPUT, |x, _| stage.push("", linear(&[x, x], &ROW)));
            stage
                .nodes
                .extend(toy::stage(vec![Op::Table { x: doubled, table: 0 }; *lookups]).nodes);
            stage.nodes.push(last);
            Program::load_as(version, graph).is_ok()
        };
        (0..500).collect::<Vec<_>>().partition_point(loads) - 1
    };
    let decay = Decay { rate: 1 << 32, value_bits: 4 };
    let decays = vec![Op::Decay { x: INPUT, dropped_bits: 1, index_bits: 12, decay }; 8];
    let graphs = [
        (HEAD, toy::graph(2, &[])),
        (BLOCK, toy::graph(2, &decays)),
        (BLOCK, with_delta_rules(1, 2, |_| ())),
    ];
    assert_eq!(graphs.map(|(kind, graph)| most(Version::Two, kind, graph)), [162, 246, 248]);
    assert_eq!(most(Version::One, HEAD, toy::graph(2, &[])), 169);
}

#[test]
fn axes_that_do_not_fit_are_refused() {
    assert_block_refused(&[linear(&[1], &ROW)], "reads a node that does not come before it");
    assert_block_refused(&[weight(&[Axis(4)])], "has an axis that does not exist");
    assert_block_refused(&[weight(&[WIDTH, VOCABULARY, WIDTH])], "repeats an axis");
    assert_block_refused(&[weight(&[])], "has no axes or too many");
    let invented = einsum(INPUT, INPUT, &[TOKEN, VOCABULARY]);
    assert_block_refused(&[invented], "has an axis that neither operand has");
    let one_sided = [weight(&[VOCABULARY]), einsum(INPUT, 1, &[TOKEN, VOCABULARY])];
    assert_block_refused(&one_sided, "sums an axis of one operand only");
    let constant = |len| [Op::Constant { axes: vec![WIDTH, VOCABULARY], values: vec![1; len] }];
    assert_limit(6, "has the wrong number of values", |len| toy::graph(2, &constant(len)));
    assert_block_refused(&constant(5), "has the wrong number of values");
    for (axis, by) in [(WIDTH, RowId::Token), (VOCABULARY, RowId::Position)] {
        let embed = [weight(&[axis]), Op::Embed { table: 1, by }];
        assert_block_refused(&embed, "embeds from too short a table");
    }
    let mut graph = with_rotation(3, 8);
    graph.axes[3] = 4;
    assert_refused(graph, "has the wrong axes");
}

#[test]
fn stages_that_do_not_join_are_refused() {
    let with_stages = |stages: &[usize]| changed(|graph| graph.stages = stages.to_vec());
    assert_refused(with_stages(&[EMBEDDING]), "lacks an embedding or a head");
    assert_refused(with_stages(&[EMBEDDING, HEAD]), "has an unused kind");
    assert_refused(with_stages(&[EMBEDDING, BLOCK, 3, HEAD]), "has a stage of no kind");
    for stages in [&[0, 0, 1, 2][..], &[0, 1, 2, 2], &[0, 1, 2, 0]] {
        assert_refused(with_stages(stages), "uses the embedding's or the head's kind twice");
    }
    assert_refused(with_stages(&[BLOCK, EMBEDDING, HEAD]), "is an input of the first stage");

    let ending = |kind: usize, ops: &[Op]| {
        changed(|graph| graph.kinds[kind].nodes.extend(toy::stage(ops.to_vec()).nodes))
    };
    assert_refused(ending(BLOCK, &[linear(&[1], &ROW)]), "does not end in a shift");
    assert_refused(ending(BLOCK, &[Op::Sum(1)]), "does not end in one vector for each row");
    let empty = changed(|graph| graph.kinds[BLOCK].nodes.clear());
    assert_refused(empty, "does not end in one vector for each row");
    let other_width = [linear(&[], &[TOKEN, VOCABULARY]), shift(2, 0, Range::signed(4))];
    assert_refused(ending(BLOCK, &other_width), "does not end in the residual stream's width");
    let too_few = ending(HEAD, &[linear(&[], &ROW)]);
    assert_refused(too_few, "does not end in one logit for each token id");
}

#[test]
fn sizes_past_their_limits_are_refused() {
    let context = |len| changed(|graph| graph.context = len);
    assert_limit(1 << 18, "has a context out of bounds", context);
    assert_refused(context(1), "has a context out of bounds");
    let axis = |len| changed(|graph| graph.axes.push(len));
    assert_limit(1 << 20, "has an empty or too long axis", axis);
    assert_refused(axis(0), "has an empty or too long axis");
    let axes = |count| changed(|graph| graph.axes.resize(count, 1));
    assert_limit(limits::AXES, "has too many axes", axes);
    let tables = |count| changed(|graph| graph.tables.resize(count, graph.tables[0].clone()));
    assert_limit(limits::TABLES, "has too many tables", tables);
    assert_limit(limits::STAGES, "has too many stages", |count| {
        changed(|graph| drop(graph.stages.splice(1..2, vec![BLOCK; count - 2])))
    });
    assert_limit(limits::KINDS, "has too many kinds of stage", |count| {
        changed(|graph| {
            graph.kinds.resize(count, graph.kinds[BLOCK].clone());
            graph.stages.splice(1..1, 3..count);
        })
    });
    let nodes = |count| toy::graph(2, &vec![Op::Input; count - 2]);
    assert_limit(limits::NODES, "has too many nodes", nodes);
    let terms = |count| toy::graph(2, &[linear(&vec![INPUT; count], &ROW)]);
    assert_limit(limits::TERMS, "has too many terms", terms);
    // Before anything is done for each of them.
    assert_block_refused(&[linear(&[INPUT; limits::TERMS + 1], &[WIDTH])], "has too many terms");
    assert_limit(limits::FREQUENCIES, "has too many frequencies", |count| with_rotation(count, 8));
    assert_limit(30, "is too precise", |bits| with_rotation(1, bits as u32));
    assert_limit(6, "has no axes or too many", |rank| {
        let mut graph = toy::graph(2, &[weight(&(0..rank).map(Graph::axis).collect::<Vec<_>>())]);
        graph.axes.resize(7, 1);
        graph
    });
    assert_limit(1 << 9, "is too large a tensor", |len| {
        let mut graph = toy::graph(2, &[linear(&[], &[WIDTH, Axis(4), TOKEN, EARLIER])]);
        graph.context = 1 << 18;
        graph.axes.push(len);
        graph
    });
}

#[test]
fn a_name_that_a_terminal_could_act_on_is_refused() {
    let named = |name: &str| changed(|graph| graph.kinds[BLOCK].nodes[0].name = name.into());
    assert_limit(limits::NAME_BYTES, "has a long or odd name", |len| named(&"n".repeat(len)));
    for name in ["\x1b[2J", "two\nlines", "\u{202e}"] {
        assert_refused(named(name), "has a long or odd name");
    }
}

#[test]
fn parameters_are_counted_from_the_program() {
    let mut graph = toy::graph(5, &[weight(&[WIDTH])]);
    graph.stages.insert(1, BLOCK);
    let program = Program::load(graph).unwrap();
    assert_eq!(program.parameters(), 15 + 5 + 5 + 15);
    let names: Vec<_> = (0..4).map(|stage| program.stage_name(stage)).collect();
    assert_eq!(names, ["the embedding", "block 0", "block 1", "the head"]);
}
