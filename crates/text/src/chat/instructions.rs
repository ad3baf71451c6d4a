//! Checks a compiled template's scopes, and puts the meter's calls between its instructions.

use std::collections::HashSet;

use minijinja::machinery::Instruction::{self, *};
use minijinja::machinery::Instructions;

use super::{meter, refused};
use crate::{Error, Result};

/// minijinja's flag of a loop.
const RECURSIVE: u8 = 2;

/// The same program, with a payment before each instruction that reads its operands.
pub(super) fn metered<'a>(program: &Instructions<'a>) -> Result<Instructions<'a>> {
    let instructions: Vec<_> = (0..).map_while(|at| program.get(at).cloned()).collect();
    let line = |at: usize| program.get_line(at as u32).unwrap_or(0);
    if let Some(at) = unbalanced(&instructions) {
        return Err(unsupported(line(at)));
    }
    let mut metered = Instructions::new(program.name(), program.source());
    let (mut moved_to, mut len) = (Vec::new(), 0);
    for (at, instruction) in instructions.into_iter().enumerate() {
        let [before, after] = meter::filters(&instruction).ok_or_else(|| unsupported(line(at)))?;
        moved_to.push(len);
        for instruction in through(before).chain([instruction]).chain(through(after)) {
            len = metered.add_with_line(instruction, line(at) as u16) + 1;
        }
    }
    moved_to.push(len);
    for at in 0..len {
        if let Some(to) = metered.get_mut(at).and_then(target) {
            *to = *moved_to.get(*to as usize).ok_or_else(|| refused("it is malformed"))?;
        }
    }
    Ok(metered)
}

fn unsupported(line: usize) -> Error {
    refused(format!("line {line} uses a feature that is not supported"))
}

/// Passes the values on top of the stack through a filter. Unpacking reverses them.
fn through<'a>((filter, count): (&'a str, usize)) -> impl Iterator<Item = Instruction<'a>> {
    const UNCACHED: u8 = u8::MAX;
    let call =
        || [BuildList(Some(count)), ApplyFilter(filter, Some(1), UNCACHED), UnpackList(count)];
    (count > 0).then(call).into_iter().flatten()
}

fn target<'a>(instruction: &'a mut Instruction) -> Option<&'a mut u32> {
    match instruction {
        Jump(to)
        | JumpIfFalse(to)
        | JumpIfFalseOrPop(to)
        | JumpIfTrueOrPop(to)
        | Iterate(to)
        | BuildMacro(_, to, _) => Some(to),
        _ => None,
    }
}

/// An instruction that would upset minijinja's stacks: a `break` or `continue` out of a block or a
/// macro, which leaves that scope open, or a recursive loop's `else`, which leaves a value behind.
fn unbalanced(instructions: &[Instruction]) -> Option<usize> {
    let starts = instructions.iter().filter_map(|instruction| match instruction {
        BuildMacro(_, start, _) => Some(*start as usize),
        _ => None,
    });
    let macros: HashSet<_> = starts.collect();
    // Each instruction's innermost scope, by the place where that opens.
    let (mut scopes, mut open) = (Vec::new(), Vec::new());
    for (at, instruction) in instructions.iter().enumerate() {
        open.extend(macros.contains(&at).then_some(at));
        scopes.push(open.last().copied());
        match instruction {
            PushWith | PushLoop(_) | BeginCapture(_) => open.push(at + 1),
            PopFrame | PopLoopFrame | EndCapture | Return => drop(open.pop()),
            _ => {}
        }
    }
    scopes.push(None);
    instructions.iter().zip(&scopes).position(|(instruction, scope)| match (instruction, scope) {
        (Jump(to), _) => scopes.get(*to as usize) != Some(scope),
        (PushDidNotIterate, Some(start)) => {
            matches!(instructions[start - 1], PushLoop(flags) if flags & RECURSIVE != 0)
        }
        _ => false,
    })
}
