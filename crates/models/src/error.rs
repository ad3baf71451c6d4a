//! Why a checkpoint cannot be compiled.

use std::io;
use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

const MERGE_IN_PEFT: &str =
    "call peft's `merge_and_unload`, and commit what `save_pretrained` then writes";
const UNQUANTISED: &str = "use the checkpoint that it was made from, in f32, f16 or bf16";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("config.json is not a JSON object: {0}")]
    ConfigSyntax(serde_json::Error),
    #[error("config.json lacks the field `{0}`")]
    MissingField(String),
    #[error("config.json sets `{field}` to {value}, which is not supported: {expected}")]
    UnsupportedValue { field: String, value: String, expected: String },
    #[error(
        "this checkpoint is quantised in a way that is not supported: {file} {stated}, and \
         {cause}; {UNQUANTISED}"
    )]
    Quantisation { file: &'static str, stated: String, cause: String },
    #[error("a context of {asked} tokens does not suit this model; choose one from 2 to {most}")]
    Context { asked: usize, most: usize },
    #[error(transparent)]
    Program(#[from] sworn_program::LoadError),
    #[error("cannot read {path}: {cause}")]
    Read { path: PathBuf, cause: io::Error },
    #[error(
        "{0} has no model.safetensors or model.safetensors.index.json; use a checkpoint that \
         transformers' `save_pretrained` wrote"
    )]
    NoWeights(PathBuf),
    #[error(
        "{0} holds pickled weights, which are not read because they can run code; load them in \
         transformers and call `save_pretrained`, which writes safetensors"
    )]
    Pickled(PathBuf),
    #[error("the shard {0} is missing, though the index lists it; download it into that folder")]
    MissingShard(PathBuf),
    #[error("{0} is a Git LFS pointer and not the file itself; run `git lfs pull` in its folder")]
    Pointer(PathBuf),
    #[error(
        "{0} is a symbolic link to a file that is missing; if the folder was copied out of a \
         cache, copy it again with `cp -rL`"
    )]
    BrokenLink(PathBuf),
    #[error("{path} is damaged ({cause}); download it again")]
    Damaged { path: PathBuf, cause: String },
    #[error("the checkpoint lacks the tensor `{0}`, which its config.json calls for")]
    MissingTensor(String),
    #[error("the tensor `{name}` has the shape {found:?}, but config.json calls for {expected:?}")]
    TensorShape { name: String, found: Vec<usize>, expected: Vec<usize> },
    #[error(
        "the tensor `{name}` is stored as {found}, which config.json does not call for; use a \
         checkpoint in f32, f16 or bf16"
    )]
    TensorType { name: String, found: String },
    #[error(
        "the tensor `{name}` ({found}) is part of a quantised weight, but the checkpoint does not \
         say how it is quantised; restore its hf_quant_config.json or the `quantization_config` of \
         its config.json, or {UNQUANTISED}"
    )]
    Unexplained { name: String, found: String },
    #[error(
        "the quantised tensor `{name}` comes with `{part}`, which is not supported; {UNQUANTISED}"
    )]
    StrayPart { name: String, part: String },
    #[error(
        "the scales `{name}` have the shape {found:?}, which does not cut a tensor of {tensor:?} \
         into groups of one size that the configuration states; check that it belongs to these weights"
    )]
    ScaleShape { name: String, found: Vec<usize>, tensor: Vec<usize> },
    #[error(
        "the tensor `{name}` puts a column in none of its {count} groups; use an intact checkpoint"
    )]
    NoSuchGroup { name: String, count: usize },
    #[error("the tensor `{0}` holds NaN, an infinity or a huge value; use an intact checkpoint")]
    NotFinite(String),

    #[error("adapter_config.json is malformed: {0}")]
    AdapterSyntax(serde_json::Error),
    #[error(
        "adapter_config.json sets `{field}` to {value}, and only a plain LoRA adapter of a causal \
         language model is supported; {MERGE_IN_PEFT}"
    )]
    AdapterKind { field: String, value: String },
    #[error("adapter_config.json has the pattern `{pattern}`, which cannot be used: {cause}")]
    AdapterPattern { pattern: String, cause: String },
    #[error(
        "{0} has an adapter_config.json and no adapter_model.safetensors; pickled weights are not \
         read because they can run code, so load the adapter in peft and call `save_pretrained`"
    )]
    NoAdapterWeights(PathBuf),
    #[error(
        "the adapter lacks the tensor `{0}`, which its adapter_config.json calls for; save it again \
         with peft's `save_pretrained`"
    )]
    AdapterLacks(String),
    #[error(
        "the adapter has the tensor `{0}`, for which this model or adapter_config.json has no \
         place; check that this is the model that it was trained on"
    )]
    AdapterExceeds(String),
    #[error(
        "the adapter's tensor `{name}` has the shape {found:?}, where the model and the rank call \
         for {expected:?}; check that this is the model that it was trained on or, if its \
         vocabulary was resized, {MERGE_IN_PEFT}"
    )]
    AdapterShape { name: String, found: Vec<usize>, expected: Vec<usize> },
}
