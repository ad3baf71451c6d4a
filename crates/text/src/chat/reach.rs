//! Finds a message that a template leaves out of the prompt.
//!
//! Looking for its text is not enough: templates trim and escape texts, and drop earlier reasoning,
//! and a short text can be there by chance. So the template is also run on changed chats. They
//! depend on nothing but the chat and the template, and there are at most four.

use std::collections::HashSet;

use super::Message;
use super::runner::Runner;
use crate::PROMPT_BYTES;
use crate::Result;

const ASSISTANT: &str = "assistant";
/// How much of a text's end is looked for in the prompt.
const END_CHARACTERS: usize = 16;
/// Room for the longest prompt with its marks.
const TRIAL_BYTES: usize = 2 * PROMPT_BYTES;
/// A mark is a tag that no text has by chance, and then the message's index.
const TAG_DIGITS: usize = 20;
const INDEX_DIGITS: usize = 4;
const _: () = assert!(super::MESSAGES < 10_usize.pow(INDEX_DIGITS as u32));

/// The index of a lost message. One with no text has nothing to lose.
pub(super) fn lost_message(
    messages: &[Message],
    prompt: &str,
    runner: &mut Runner,
) -> Result<Option<usize>> {
    let texts = messages.iter().map(|message| message.content.trim()).enumerate();
    let texts: Vec<_> = texts.filter(|(_, text)| !text.is_empty()).collect();
    let is_assistant = |index: usize| messages[index].role == ASSISTANT;
    if texts.is_empty() {
        return Ok(None);
    }

    // 1. A mark at a text's start must come through, and one at its end. An assistant's reasoning
    // can take one of them along. Digits pass every change of case and every escape.
    let hash: [u8; 32] = blake3::hash(prompt.as_bytes()).into();
    let tag: String = hash[..TAG_DIGITS].iter().map(|byte| char::from(b'0' + byte % 10)).collect();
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
    let found = trials.each_ref().map(|trial| trial.as_ref().map(|prompt| marks(prompt, &tag)));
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

fn marks(prompt: &str, tag: &str) -> HashSet<usize> {
    prompt.split(tag).skip(1).filter_map(|after| after.get(..INDEX_DIGITS)?.parse().ok()).collect()
}
