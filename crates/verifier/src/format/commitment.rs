//! The commitment: a program, what is needed to talk to it, and its weights' row commitments.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use sworn_math::{Encoding, Shape, Tiling};
use sworn_program::circuit::SECRET_AXIS;
use sworn_program::{Lexicon, Program, SECRET_LEN, Spelling, Trie, Version, version1};

use super::Layout;
use super::bytes::{Kind, check_size, encode, push_section};
use crate::{FormatError, Rejection};

const DESCRIPTION_BYTES: u64 = 64 << 20;
const PROGRAM_BYTES: u64 = 8 << 20;

/// The hash of a commitment's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ModelId(pub [u8; 32]);

impl fmt::Display for ModelId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&blake3::Hash::from_bytes(self.0).to_hex())
    }
}

/// What the owner says of the model. A proof depends on `end_tokens`, and on the tokenizer if it
/// has a stop string or a constraint.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    /// Names the recipe that compiled the program.
    pub compiler: String,
    /// The checkpoint's `config.json`.
    pub config: String,
    /// A `tokenizer.json`.
    pub tokenizer: String,
    pub chat_template: Option<String>,
    pub end_tokens: Vec<u32>,
}

impl Description {
    pub const END_TOKENS: usize = 64;
    /// The most that a model's `config` may have.
    pub const CONFIG_BYTES: usize = 1 << 18;
}

pub struct Commitment {
    id: ModelId,
    description: Description,
    program: Program,
    row_bits: usize,
    /// For each stage and weight.
    rows: Vec<Vec<Vec<Encoding>>>,
    /// Empty if the program has no secret.
    secret_rows: Vec<Encoding>,
    spelling: OnceLock<Arc<dyn Spelling>>,
    trie: OnceLock<Trie>,
}

impl Commitment {
    pub const KIND: Kind = Kind { name: "commitment", magic: *b"SWORNCOM" };
    pub const MAX_BYTES: u64 = 256 << 20;

    /// The file, for the rows of each weight of each stage, in order, and then the secret's.
    pub fn encode(
        description: &Description,
        program: &Program,
        row_bits: usize,
        rows: &[Encoding],
    ) -> Vec<u8> {
        assert_eq!(program.version(), Version::Two, "only the newest version is written");
        let mut file = Self::KIND.start();
        push_section(&mut file, &encode(description));
        push_section(&mut file, &encode(program.graph()));
        file.extend((row_bits as u32).to_le_bytes());
        file.extend(rows.as_flattened());
        file
    }

    pub fn from_bytes(file: &[u8]) -> Result<Self, FormatError> {
        check_size("whole", file.len(), Self::MAX_BYTES)?;
        let (version, mut cursor) = Self::KIND.open(file)?;
        let description: Description = cursor.value("description", DESCRIPTION_BYTES)?;
        if description.end_tokens.len() > Description::END_TOKENS {
            return Err(FormatError::Malformed { part: "list of end tokens" });
        }
        let graph = match version {
            Version::One => cursor.value::<version1::Graph>("program", PROGRAM_BYTES)?.into(),
            Version::Two => cursor.value("program", PROGRAM_BYTES)?,
        };
        let program = Program::load_as(version, graph)?;
        let row_bits = cursor.u32()? as usize;
        if !Layout::ROW_BITS.contains(&row_bits) {
            return Err(FormatError::Malformed { part: "row width" });
        }
        let mut rows = Vec::new();
        for stage in 0..program.stages() {
            let weights = program.weight_shapes(stage).into_iter().map(|shape| {
                cursor.words(Tiling::new(&shape, row_bits).tiles()).map(<[_]>::to_vec)
            });
            rows.push(weights.collect::<Result<_, _>>()?);
        }
        let secret_tiles =
            if program.has_secret() { Self::secret_tiling(row_bits).tiles() } else { 0 };
        let secret_rows = cursor.words(secret_tiles)?.to_vec();
        cursor.finish()?;
        let id = ModelId(blake3::hash(file).into());
        Ok(Self {
            id,
            description,
            program,
            row_bits,
            rows,
            secret_rows,
            spelling: OnceLock::new(),
            trie: OnceLock::new(),
        })
    }

    pub fn secret_tiling(row_bits: usize) -> Tiling {
        Tiling::new(&Shape::new([(SECRET_AXIS, SECRET_LEN)]), row_bits)
    }

    /// Gives it the bytes of its tokenizer's tokens. This crate reads no tokenizer.
    pub fn spell_with(&self, spelling: Arc<dyn Spelling>) {
        self.spelling.get_or_init(|| spelling);
    }

    pub fn lexicon(&self) -> Result<Lexicon<'_>, Rejection> {
        let missing = Rejection::Statement("a stop string or a constraint needs a tokenizer");
        let (end_tokens, vocabulary) =
            (&self.description.end_tokens, self.program.graph().vocabulary);
        let spelling = &**self.spelling.get().ok_or(missing)?;
        Ok(Lexicon { model_id: &self.id.0, spelling, end_tokens, vocabulary, trie: &self.trie })
    }

    pub fn id(&self) -> ModelId {
        self.id
    }

    /// How many rows all weights have.
    pub(crate) fn row_count(&self) -> usize {
        self.rows.iter().flatten().map(Vec::len).sum()
    }

    pub fn description(&self) -> &Description {
        &self.description
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// A row of a weight has up to 2^this entries.
    pub fn row_bits(&self) -> usize {
        self.row_bits
    }

    pub fn weight_rows(&self, stage: usize, slot: usize) -> &[Encoding] {
        &self.rows[stage][slot]
    }

    pub fn secret_rows(&self) -> &[Encoding] {
        &self.secret_rows
    }
}
