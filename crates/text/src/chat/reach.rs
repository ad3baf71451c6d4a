//! Finds a message, a tool or a call that a template leaves out of the prompt.
//!
//! Looking for its text is not enough: templates trim and escape texts, and drop earlier reasoning,
//! and a short text can be there by chance. So the template is also run on changed chats. They
//! depend on nothing but the chat and the template, and there are at most five.

use std::collections::HashSet;

use super::Message;
use super::runner::Runner;
use crate::PROMPT_BYTES;
use crate::Result;
use crate::json::{Json, excerpt};

const ASSISTANT: &str = "assistant";
/// How much of a text's end is looked for in the prompt.
const END_CHARACTERS: usize = 16;
/// Room for the longest prompt with its marks.
const TRIAL_BYTES: usize = 2 * PROMPT_BYTES;
/// A mark is a tag that no text has by chance, and then the message's index.
const TAG_DIGITS: usize = 20;
const INDEX_DIGITS: usize = 4;
/// A chat has fewer names than bytes.
const NAME_DIGITS: usize = 7;
const _: () = assert!(super::MESSAGES < 10_usize.pow(INDEX_DIGITS as u32));

pub(super) enum Lost {
    Tool(String),
    Call { message: usize },
}

/// A mark on the name of each tool and of each call must come through.
pub(super) fn lost_name(
    messages: &[Message],
    prompt: &str,
    runner: &mut Runner,
) -> Result<Option<Lost>> {
    if runner.variables.tools.is_empty() && messages.iter().all(|own| own.tool_calls.is_empty()) {
        return Ok(None);
    }
    let (mut marked, mut variables) = (messages.to_vec(), runner.variables.clone());
    let tools = variables.tools.iter_mut().map(|tool| (None, tool));
    let calls = marked.iter_mut().enumerate().flat_map(|(index, message)| {
        message.tool_calls.iter_mut().map(move |call| (Some(index), call))
    });
    let (tag, mut named) = (tag(prompt), Vec::new());
    for (message, name) in tools.chain(calls).filter_map(|(at, own)| Some((at, name_of(own)?))) {
        let number = named.len();
        named.push(
            message.map_or_else(|| Lost::Tool(excerpt(name)), |message| Lost::Call { message }),
        );
        *name += &format!("{tag}{number:0NAME_DIGITS$}");
    }
    // A template that fails on a changed name has read it.
    let Ok(trial) = runner.run_with(&marked, &variables) else {
        return runner.require_work().map(|()| None);
    };
    let found = marks(&trial, &tag, NAME_DIGITS);
    Ok(named
        .into_iter()
        .enumerate()
        .find(|(number, _)| !found.contains(number))
        .map(|(_, lost)| lost))
}

fn name_of(tool_or_call: &mut Json) -> Option<&mut String> {
    let Json::Object(outer) = tool_or_call else { return None };
    let Json::Object(function) = outer.get_mut("function")? else { return None };
    if let Json::String(name) = function.get_mut("name")? { Some(name) } else { None }
}

/// The index of a lost message. One with no text has nothing to lose, and many templates write only
/// the calls of one that has calls.
pub(super) fn lost_message(
    messages: &[Message],
    prompt: &str,
    runner: &mut Runner,
) -> Result<Option<usize>> {
    let texts = messages.iter().map(|message| message.content.trim()).enumerate();
    let is_needed =
        |(index, text): &(usize, &str)| !text.is_empty() && messages[*index].tool_calls.is_empty();
    let texts: Vec<_> = texts.filter(is_needed).collect();
    let is_assistant = |index: usize| messages[index].role == ASSISTANT;
    if texts.is_empty() {
        return Ok(None);
    }

    // 1. A mark at a text's start must come through, and one at its end. An assistant's reasoning
    // can take one of them along. Digits pass every change of case and every escape.
    let tag = tag(prompt);
    let trials = [false, true].map(|at_end| {
        let mut marked = messages.to_vec();
        for &(index, text) in &texts {
            let content = &mut marked[index].content;
            let start = content.len() - content.trim_start().len();
            let mark = format!("{tag}{index:0INDEX_DIGITS$}");
            content.insert_str(if at_end { start + text.len() } else { start }, &mark);
        }
        runner.run(&marked).ok().filter(|prompt| prompt.len() <= TRIAL_BYTES)
    });
    let found = trials
        .each_ref()
        .map(|trial| trial.as_ref().map(|prompt| marks(prompt, &tag, INDEX_DIGITS)));
    let is_cut = |index: &usize| {
        let [start, end] =
            found.each_ref().map(|all| all.as_ref().is_some_and(|all| !all.contains(index)));
        if is_assistant(*index) { start && end } else { start || end }
    };
    if let Some(index) = texts.iter().map(|(index, _)| *index).find(is_cut) {
        return Ok(Some(index));
    }

    // 2. A template can treat marked texts differently. So where the prompt does not show a text's
    // end, it must at least change without that text. Reasoning is what no trial shows either.
    let unseen = texts.iter().filter(|(index, text)| {
        let end = text.char_indices().nth_back(END_CHARACTERS - 1).map_or(0, |(at, _)| at);
        let hides = |prompt: &str| !prompt.contains(&text[end..]);
        let is_reasoning = || {
            is_assistant(*index) && trials.iter().all(|trial| trial.as_deref().is_some_and(hides))
        };
        hides(prompt) && !is_reasoning()
    });
    let (assistants, others): (Vec<_>, Vec<_>) =
        unseen.map(|(index, _)| *index).partition(|index| is_assistant(*index));
    for group in [others, assistants].into_iter().filter(|group| !group.is_empty()) {
        let mut emptied = messages.to_vec();
        group.iter().for_each(|index| emptied[*index].content.clear());
        match runner.run(&emptied) {
            Ok(other) if other == prompt => return Ok(Some(group[0])),
            Ok(_) => {}
            // An error is a change too, unless it is for want of work.
            Err(_) => runner.require_work()?,
        }
    }
    Ok(None)
}

fn tag(prompt: &str) -> String {
    let hash: [u8; 32] = blake3::hash(prompt.as_bytes()).into();
    hash[..TAG_DIGITS].iter().map(|byte| char::from(b'0' + byte % 10)).collect()
}

fn marks(prompt: &str, tag: &str, digits: usize) -> HashSet<usize> {
    prompt.split(tag).skip(1).filter_map(|after| after.get(..digits)?.parse().ok()).collect()
}
