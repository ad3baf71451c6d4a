//! Commits to a hidden system prompt, and to the secret that texts after it are sampled with.

use sworn_verifier::{Commitment, Statement, span};

use super::Key;
use crate::{Randomness, Result};

impl Key {
    /// The statement that makes a past of these ids, hidden. They must fit the context.
    pub fn prefix(&self, ids: &[u32]) -> Result<Statement> {
        Ok(self.prefix_with_salt(ids, &*Randomness::System.seed(0)?))
    }

    pub(crate) fn prefix_with_salt(&self, ids: &[u32], salt: &[u8]) -> Statement {
        let mut prefix = span::commit(&self.commitment, 0, ids, salt);
        let secrets = self.secrets.of_prefix(&prefix.rows);
        let tiling = Commitment::secret_tiling(self.commitment.row_bits());
        let blinders = secrets.secret_blinders(tiling.tiles());
        prefix.secret_rows = span::commit_rows(&tiling, 0, &secrets.secret(), &blinders);
        let request = Statement::request(self.commitment.id(), [ids, &[0]].concat(), 0);
        Statement { prefix: Some(prefix), ..request }
    }
}
