//! Where a checkpoint keeps its text model's tensors.

/// What transformers 5 calls the head, what GPT-NeoX's checkpoints do, and what LLaVA's do.
pub(crate) const HEADS: [&str; 3] =
    ["lm_head.weight", "embed_out.weight", "language_model.lm_head.weight"];

/// What the other tensors' names start with, in Llama's relatives.
pub(crate) const BODY: &str = "model.";
/// What takes its place beside a vision tower, by family and by the version of transformers.
pub(crate) const BODIES_WITH_VISION: [&str; 2] = ["model.language_model.", "language_model.model."];

/// The modules that no text passes through.
const TOWERS: [&str; 7] = [
    "audio_tower",
    "embed_audio",
    "embed_vision",
    "multi_modal_projector",
    "vision_model",
    "vision_tower",
    "visual",
];

pub(crate) fn is_in_tower(name: &str) -> bool {
    name.split('.').any(|module| TOWERS.contains(&module))
}

/// The name under another start, if it has the first.
pub(crate) fn moved(name: &str, from: &str, to: &str) -> String {
    name.strip_prefix(from).map_or(name.into(), |rest| format!("{to}{rest}"))
}
