//! Each public item with its type. The compiler checks them, so none can go or change unnoticed.

#![allow(clippy::type_complexity, reason = "the types are the point")]

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::path::PathBuf;

use sworn::*;

/// `pin! { item => type; … }`
macro_rules! pin {
    ($($item:expr => $type:ty;)*) => {$(const _: $type = $item;)*};
}

/// `fields!(Type { field: type, … })`
macro_rules! fields {
    ($owner:ty { $($field:ident: $type:ty),* }) => {$(
        const _: fn($owner) -> $type = |owner| owner.$field;
    )*};
}

/// `implement!(Type, …: Trait + …)`
macro_rules! implement {
    ($($type:ty),+: $($bounds:tt)+) => {
        const _: () = {
            const fn has<T: Debug + Send + $($bounds)+>() {}
            $(has::<$type>();)+
        };
    };
}

/// `variants!(Type: pattern, …)`
macro_rules! variants {
    ($type:ty: $($pattern:pat),+) => {
        #[allow(unused_variables, reason = "a field is pinned by its name")]
        const _: fn(&$type) -> bool = |value| $(matches!(value, $pattern))||+;
    };
}

type Named<'a> = &'a [(&'a str, &'a [i64])];

mod verifying {
    use super::*;

    pin! {
        verify => fn(&Commitment, &Proof, &Expected) -> Result<Answer>;
        Commitment::MAX_BYTES => u64;
        Commitment::open => fn(PathBuf) -> Result<Commitment>;
        Commitment::from_bytes => fn(&[u8]) -> Result<Commitment>;
        Commitment::id => fn(&Commitment) -> ModelId;
        [Commitment::context, Commitment::vocabulary, Commitment::blocks] => [fn(&Commitment) -> usize; 3];
        Commitment::parameters => fn(&Commitment) -> u128;
        Commitment::end_tokens => fn(&Commitment) -> &[u32];
        [Commitment::compiler, Commitment::config] => [fn(&Commitment) -> &str; 2];
        [Commitment::has_tokenizer, Commitment::has_chat_template] => [fn(&Commitment) -> bool; 2];
        ModelId::as_bytes => fn(&ModelId) -> &[u8; 32];
        Proof::MAX_BYTES => u64;
        Proof::open => fn(PathBuf) -> Result<Proof>;
        Proof::from_bytes => fn(Vec<u8>) -> Proof;
        Proof::as_bytes => fn(&Proof) -> &[u8];
        Proof::claim => fn(&Proof) -> Result<Claim>;
        Expected::for_prompt => fn(Prompt) -> Expected;
        Prompt::Text => fn(String) -> Prompt;
        Prompt::Ids => fn(Vec<u32>) -> Prompt;
        Prompt::Chat => fn(Vec<Message>) -> Prompt;
        Message::new => fn(&'static str, String) -> Message;
        Decoding::GREEDY => Decoding;
        Decoding::sampled => fn(f64, u64, Option<u32>) -> Result<Decoding>;
        Decoding::temperature => fn(Decoding) -> Option<f64>;
        Decoding::seed => fn(Decoding) -> Option<u64>;
        Decoding::top_k => fn(Decoding) -> Option<u32>;
        Answer::model_id => fn(&Answer) -> ModelId;
        [Answer::prompt, Answer::completion, Answer::reply, Answer::nonce] => [fn(&Answer) -> Option<&str>; 4];
        [Answer::prompt_ids, Answer::completion_ids] => [fn(&Answer) -> &[u32]; 2];
        Answer::decoding => fn(&Answer) -> Decoding;
        Answer::stop => fn(&Answer) -> Stop;
        Answer::max_new_tokens => fn(&Answer) -> usize;
        Answer::ignore_eos => fn(&Answer) -> bool;
        [Stop::EndToken, Stop::Limit] => [Stop; 2];
        Stop::name => fn(Stop) -> &'static str;
    }
    fields! { Expected {
        prompt: Option<Prompt>, completion: Option<String>, max_new_tokens: Option<usize>,
        ignore_eos: bool, temperature: Option<f64>, seed: Option<u64>, top_k: Option<u32>,
        nonce: Option<String>
    } }
    fields! { Claim {
        model_id: ModelId, prompt_ids: Vec<u32>, completion_ids: Vec<u32>, max_new_tokens: usize,
        ignore_eos: bool, decoding: Decoding, nonce: Option<String>
    } }
    fields! { Message { role: String, content: String, name: Option<String> } }
    implement! { Commitment: Sync + Clone }
    implement! { Proof, Claim, Answer, Prompt, Message: Sync + Clone + Eq }
    implement! { Expected: Sync + Clone + Default + PartialEq }
    implement! { Decoding: Sync + Copy + Default + Eq }
    implement! { Stop: Sync + Copy + Eq }
    implement! { ModelId: Sync + Copy + Display + Eq + Hash }
    implement! { Prompt: From<&'static str> + From<Vec<u32>> + From<Vec<Message>> }
    implement! { Message: serde::de::DeserializeOwned }
}

mod errors {
    use super::Error::*;
    use super::*;

    variants! { Error:
        Rejected(_), Read { path, cause, .. }, Write { path, cause, .. },
        TooLarge { path, kind, limit, .. }, NotText { path, .. }, Error::Commitment(_),
        Error::Key { path, cause, .. }, Exists(_), NoName(_), Protected(_), NoSuchModel(_),
        RevisionOfFolder(_), Download { model, cause, .. }, ModelFile { path, cause, .. },
        Error::Model(_), Tokenizer(_), NoTokenizer, NoChatTemplate, ChatTemplate(_),
        ChatRefused { reason, .. }, MessageCount { count, limit, .. }, EmptyPrompt,
        UnknownToken { id, vocabulary, .. }, PromptTooLong { tokens, context, .. },
        TokenLimit { asked, prompt, context, .. }, Sampling(_), Window { window, context, .. },
        NothingToScore, TooManyBytes { part, bytes, limit, .. }, Groth16 { what, cause, .. },
        Build(_), Values { name, problem, .. }, Tensor(_), NoCuda(_),
        TooLittleMemory { device, needed, available, .. }, FaultyProof(_), Error::Prover(_)
    }
    variants! { Rejection: Rejection::Invalid(_), Rejection::Unexpected { part, difference, .. } }
    implement! { Error, Rejection: Sync + std::error::Error }
    implement! { Cause: Sync + Display }
}

mod proving {
    use super::*;

    pin! {
        commit => fn(&Model, PathBuf, &CommitOptions, &Device) -> Result<Commitment>;
        CommitOptions::check_destination => fn(&CommitOptions, PathBuf) -> Result<()>;
        Commitment::program_matches_config => fn(&Commitment) -> bool;
        Model::open => fn(PathBuf, &ModelOptions) -> Result<Model>;
        Model::context => fn(&Model) -> usize;
        Device::cpu => fn() -> Device;
        Device::cuda => fn() -> Result<Device>;
        Device::name => fn(&Device) -> String;
        Key::open => fn(PathBuf) -> Result<Key>;
        Key::ephemeral => fn(&Model, &Device) -> Result<Key>;
        Key::commitment => fn(&Key) -> &Commitment;
        Key::commitment_bytes => fn(&Key) -> &[u8];
        Key::is_public => fn(&Key) -> bool;
        Request::new => fn(Prompt) -> Request;
        Request::check => fn(&Request, &Commitment) -> Result<()>;
        Prover::new => fn(Key, Device) -> Result<Prover>;
        Prover::with_max_memory => fn(Prover, u64) -> Prover;
        Prover::commitment => fn(&Prover) -> &Commitment;
        Prover::prepare => fn(&mut Prover, &Request) -> Result<()>;
        Prover::generate => fn(&mut Prover, &Request, Box<dyn FnMut(&str)>) -> Result<Answer>;
        [Prover::prove, Prover::prove_unchecked] => [fn(&mut Prover, &Answer) -> Result<Proof>; 2];
        Prover::evaluate => fn(&mut Prover, &str, Option<usize>) -> Result<Evaluation>;
        Proof::check_destination => fn(PathBuf) -> Result<()>;
        Proof::save => fn(&Proof, PathBuf) -> Result<()>;
    }
    fields! { CommitOptions { public: bool, force: bool } }
    fields! { ModelOptions { context: Option<usize>, revision: Option<String> } }
    fields! { Request {
        prompt: Prompt, max_new_tokens: Option<usize>, ignore_eos: bool, decoding: Decoding,
        nonce: Option<String>
    } }
    fields! { Evaluation { perplexity: f64, window: usize, best_ids: Vec<u32>, ranges: Vec<RangeUse> } }
    fields! { RangeUse { tensor: String, stage: String, share: f64 } }
    implement! { CommitOptions, ModelOptions: Sync + Clone + Default }
    implement! { Request, Evaluation, RangeUse: Sync + Clone + PartialEq }
    implement! { Key: Sync + Clone }
    implement! { Model, Device: Sync }
    implement! { Prover: Sized }
}

mod tensor_programs {
    use sworn::operators::*;
    use sworn::operators::{Commitment, Key, Prover, commit, verify};

    use super::*;

    type Built<T = Tensor> = std::result::Result<T, BuildError>;

    pin! {
        Builder::new => fn() -> Builder;
        [Builder::public_input, Builder::private_input, Builder::weight] => [fn(&mut Builder, &str, &[usize], u32) -> Built; 3];
        [Builder::add, Builder::multiply, Builder::matmul] => [fn(&mut Builder, Tensor, Tensor) -> Built; 3];
        Builder::affine => fn(&mut Builder, Tensor, i64, i64) -> Built;
        [Builder::rescale, Builder::relu] => [fn(&mut Builder, Tensor, u64) -> Built; 2];
        Builder::narrow => fn(&mut Builder, Tensor, u32) -> Built;
        Builder::lookup => fn(&mut Builder, Tensor, i32, &[i32]) -> Built;
        Builder::argmax => fn(&mut Builder, Tensor) -> Built;
        Builder::softmax => fn(&mut Builder, Tensor, &Softmax, u32) -> Built;
        [Builder::attention, Builder::causal_attention] => [fn(&mut Builder, [Tensor; 3], &Softmax) -> Built; 2];
        Builder::shape => fn(&Builder, Tensor) -> Built<Vec<usize>>;
        Builder::output => fn(&mut Builder, &str, Tensor) -> Built<()>;
        Builder::finish => fn(Builder) -> Built<Program>;
        Softmax::new => fn(f64) -> Softmax;
        Softmax::with_digits => fn(f64, Digits) -> Softmax;
        Digits::new => fn(&[u32], usize, usize, &[u32]) -> Digits;
        commit => fn(&Program, Named, PathBuf, &CommitOptions, &Device) -> Result<Commitment>;
        verify => fn(&Commitment, &[u8]) -> Result<Statement>;
        Commitment::open => fn(PathBuf) -> Result<Commitment>;
        Commitment::from_bytes => fn(&[u8]) -> Result<Commitment>;
        Commitment::as_bytes => fn(&Commitment) -> &[u8];
        Commitment::id => fn(&Commitment) -> ModelId;
        Commitment::is_of => fn(&Commitment, &Program) -> bool;
        Key::open => fn(PathBuf) -> Result<Key>;
        Key::ephemeral => fn(&Program, Named, &Device) -> Result<Key>;
        Key::commitment => fn(&Key) -> &Commitment;
        Prover::new => fn(Key, Device) -> Result<Prover>;
        Prover::commitment => fn(&Prover) -> &Commitment;
        Prover::prove => fn(&mut Prover, Named, Option<&str>) -> Result<(Statement, Vec<u8>)>;
        Prover::prove_unchecked => fn(&mut Prover, Named, Option<&str>) -> Result<(Statement, Vec<u8>)>;
    }
    fields! { Softmax { input_scale: f64, digits: Option<Digits> } }
    fields! { Digits { bases: Vec<u32>, low: usize, high: usize, thetas: Vec<u32> } }
    fields! { Statement { values: BTreeMap<String, Vec<i64>>, nonce: Option<String> } }
    variants! { BuildError:
        BuildError::Shape { operator, shapes, rule, .. }, BuildError::TooWide { operator, bits, limit, .. },
        BuildError::Parameter { name, rule, .. }, BuildError::Name(_), BuildError::ForeignTensor,
        BuildError::Limit(_)
    }
    variants! { ValueError:
        ValueError::Unknown, ValueError::Count(_), ValueError::Length { expected, found, .. },
        ValueError::OutOfRange { index, .. }
    }
    implement! { Tensor: Sync + Copy + Eq }
    implement! { Softmax, Digits, Statement, BuildError, ValueError: Sync + Clone + PartialEq }
    implement! { Program: Sync + Clone }
    implement! { Builder: Sync + Default }
    implement! { Commitment, Key: Sync }
    implement! { Prover: Sized }
}

mod field_tensors {
    use sworn::tensors::*;

    use super::*;

    type Of<T> = Tensor<'static, T>;
    type Dot<T, S> = fn(&Of<T>, &Of<S>, usize) -> Result<Of<S>>;

    pin! {
        Of::from_host => fn(&[i64], &[usize], &'static Device) -> Result<Of<i64>>;
        Of::to_host => fn(&Of<i64>) -> Result<Vec<i64>>;
        Of::shape => for<'a> fn(&'a Of<i64>) -> &'a [usize];
        Of::dot_along_dim => Dot<KoalaBear, KoalaBear>;
        Of::dot_along_dim => Dot<KoalaBear, KoalaBearExtension>;
        Of::dot_along_dim => Dot<KoalaBearExtension, KoalaBearExtension>;
        Of::dot_along_dim => Dot<i64, Scalar>;
        Of::dot_along_dim => Dot<Scalar, Scalar>;
    }
    variants! { TensorError:
        TensorError::TooLarge(_), TensorError::Length { shape, expected, found, .. },
        TensorError::NoSuchAxis { shape, dim, .. }, TensorError::NotAVector(_),
        TensorError::TooFewScalars { dim, len, found, .. }, TensorError::OtherDevice
    }
    implement! { KoalaBear, KoalaBearExtension: Element + p3_field::Field }
    implement! { Scalar: Element + DotWith<Scalar> + ark_ff::PrimeField }
    implement! { Of<i64>: Sync }
}

mod circom_and_the_challenge {
    use sworn::groth16::Proof;
    use sworn::groth16::*;

    use super::*;

    pin! {
        ProvingKey::open => fn(PathBuf, &Device) -> Result<ProvingKey>;
        ProvingKey::prove => fn(&ProvingKey, &Witness) -> Result<(Proof, PublicSignals)>;
        ProvingKey::verifying_key => fn(&ProvingKey) -> VerifyingKey;
        Witness::open => fn(PathBuf) -> Result<Witness>;
        Witness::from_bytes => fn(&[u8]) -> Result<Witness>;
        VerifyingKey::open => fn(PathBuf) -> Result<VerifyingKey>;
        VerifyingKey::from_json => fn(&str) -> Result<VerifyingKey>;
        VerifyingKey::to_json => fn(&VerifyingKey) -> String;
        VerifyingKey::verify => fn(&VerifyingKey, &PublicSignals, &Proof) -> Result<()>;
        Proof::open => fn(PathBuf) -> Result<Proof>;
        Proof::from_json => fn(&str) -> Result<Proof>;
        Proof::to_json => fn(&Proof) -> String;
        PublicSignals::open => fn(PathBuf) -> Result<PublicSignals>;
        PublicSignals::from_json => fn(&str) -> Result<PublicSignals>;
        PublicSignals::to_json => fn(&PublicSignals) -> String;
        PublicSignals::decimals => fn(&PublicSignals) -> Vec<String>;
        [ChallengeCurve::Mnt4753, ChallengeCurve::Mnt6753] => [ChallengeCurve; 2];
        ChallengeParameters::open => fn(ChallengeCurve, PathBuf, &Device) -> Result<ChallengeParameters>;
        ChallengeParameters::compute => fn(&ChallengeParameters, PathBuf, PathBuf) -> Result<()>;
    }
    implement! { ProvingKey, VerifyingKey, Witness, ChallengeParameters: Sync }
    implement! { Proof, PublicSignals, ChallengeCurve: Sync + Clone + Eq }
}
