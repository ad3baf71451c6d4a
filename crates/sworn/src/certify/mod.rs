//! Proves many requests in packs, which share a proof's fixed costs.

mod journal;

use std::path::Path;

use journal::Journal;
use sworn_verifier::certificate::Tally;
use sworn_verifier::{Layout, Listing, Pack, Statement};

use crate::file_kind::FileKind;
use crate::output::{Output, OutputKind};
use crate::prover::explain;
use crate::{Certificate, Error, Key, Prover, Request, Result};

const CERTIFICATE: OutputKind = OutputKind {
    name: "certificate",
    matches: |path| Ok(FileKind::of(path)? == Some(FileKind::Certificate)),
};
/// Past so many rows a pack's fixed costs are small, and a longer one only loses more to a kill.
const MOST_ROWS_ON_GPU: usize = 4096;
/// A CPU takes no more. On a GPU a pack is cut down to this before it is given a second segment.
const LEAST_ROWS: usize = 1024;
/// So many texts fit a header, whatever their stop strings and nonces.
const MOST_TEXTS: usize = 200;
/// So many are generated together, and then proved.
const GENERATED_AT_ONCE: usize = 256;

/// A new certificate, and how it came about.
#[derive(Debug)]
pub struct Certified {
    /// It has been verified.
    pub certificate: Certificate,
    /// How many answers an earlier run had proved.
    pub resumed: usize,
    /// How many proofs this run made.
    pub packs: usize,
}

impl Prover {
    /// Answers and proves all the requests, and writes their certificate. Each proof is verified
    /// before it is written.
    ///
    /// The work so far is kept in a file beside `path`, so after a kill or an error the same call goes
    /// on from there. It may replace an older certificate or an empty file, and no other.
    pub fn certify(&mut self, requests: &[Request], path: impl AsRef<Path>) -> Result<Certificate> {
        Ok(certify(self, &[requests], path.as_ref(), false)?.certificate)
    }
}

/// Fails if a certificate could not be written there.
pub fn check_certificate_destination(path: &Path, force: bool) -> Result<()> {
    Output::new(path, CERTIFICATE, force).map(drop)
}

/// Fails where a prover with this key would refuse one of them.
pub fn check_requests(key: &Key, requests: &[Request]) -> Result<()> {
    List::new(key, requests, 0).map(drop)
}

/// A certificate of several lists in turn. One that has the first of them already is extended.
pub fn certify(
    prover: &mut Prover,
    lists: &[&[Request]],
    path: &Path,
    force: bool,
) -> Result<Certified> {
    let _span = tracing::info_span!("certify").entered();
    check_certificate_destination(path, force)?;
    let (commitment, mut all, mut total) = (prover.commitment().clone(), Vec::new(), 0);
    for requests in lists {
        all.push(List::new(&prover.key, requests, total)?);
        total += requests.len();
    }
    let name = all.iter().fold(blake3::Hasher::new(), |mut hasher, list| {
        hasher.update(&list.id);
        hasher
    });
    let is_next = |tally: &Tally, pack: &Pack| {
        all.iter().any(|list| list.first == tally.settled() && list.has(pack))
    };
    let mut journal = Journal::open(&commitment, path, &name.finalize().to_hex()[..12], is_next)?;
    let (resumed, mut packer) =
        (journal.answered, Packer { prover, packs: 0, total, unchecked: None });
    for list in &all {
        for places in list.groups(&packer.prover.key, &journal.tally) {
            packer.prove_group(list, &places, &mut journal)?;
        }
    }
    check_certificate_destination(path, force)?;
    let certificate = Certificate::new(&commitment, journal.finish(path)?)?;
    Ok(Certified { certificate, resumed, packs: packer.packs })
}

struct List<'a> {
    requests: &'a [Request],
    /// With no completion and no scores yet.
    statements: Vec<Statement>,
    id: [u8; 32],
    /// How many requests the lists before it have.
    first: usize,
}

impl<'a> List<'a> {
    fn new(key: &Key, requests: &'a [Request], first: usize) -> Result<Self> {
        if requests.is_empty() {
            return Err(Error::NoRequests);
        }
        let (mut statements, mut id) = (Vec::new(), blake3::Hasher::new_derive_key("Sworn 2 list"));
        for (index, request) in requests.iter().enumerate() {
            let admitted = match request.after {
                Some(_) => Err(Error::After("a certificate stands alone".into())),
                None => key.admit(request),
            };
            statements.push(admitted.map_err(|cause| cause.in_request(index))?.statement);
            id.update(&statements[index].request_digest());
        }
        Ok(Self { requests, statements, id: id.finalize().into(), first })
    }

    /// Whether the pack answers some of its requests, and nothing else.
    fn has(&self, pack: &Pack) -> bool {
        let Listing { list, count, places } = pack.listing();
        let is_asked = |(place, text): (&usize, &Statement)| {
            self.statements
                .get(*place)
                .is_some_and(|own| own.request_digest() == text.request_digest())
        };
        (*list, *count) == (self.id, self.statements.len())
            && places.iter().zip(pack.texts()).all(is_asked)
    }

    /// The places that lack an answer, in groups whose texts can share a pack.
    fn groups(&self, key: &Key, tally: &Tally) -> Vec<Vec<usize>> {
        let mut groups: Vec<(_, Vec<usize>)> = Vec::new();
        for (place, text) in self.statements.iter().enumerate() {
            if tally.has(self.first + place) {
                continue;
            }
            let class = Pack::class_of(key.inner.commitment(), text);
            match groups.iter_mut().find(|(own, _)| class.is_some() && *own == class) {
                Some((_, places)) => places.push(place),
                None => groups.push((class, vec![place])),
            }
        }
        groups.into_iter().map(|(_, places)| places).collect()
    }
}

struct Packer<'a> {
    prover: &'a mut Prover,
    packs: usize,
    /// How many requests there are.
    total: usize,
    /// The last proof, which is verified while the next is made.
    unchecked: Option<Vec<u8>>,
}

impl Packer<'_> {
    fn prove_group(&mut self, list: &List, places: &[usize], journal: &mut Journal) -> Result<()> {
        let is_given = places.iter().all(|place| list.statements[*place].max_new_tokens == 0);
        let on_gpu = self.prover.engine.profile().has_own_memory;
        let most_rows = if on_gpu { MOST_ROWS_ON_GPU } else { LEAST_ROWS };
        let mut most_rows = most_rows.min(self.prover.commitment().context());
        for mut places in places.chunks(if is_given { places.len() } else { GENERATED_AT_ONCE }) {
            let mut texts = &self.texts(list, places, is_given)?[..];
            while !places.is_empty() {
                let listing =
                    Listing { list: list.id, count: list.statements.len(), places: places.into() };
                let made = self.prove_pack(listing, texts, &mut most_rows, journal);
                let count = made.map_err(|cause| match cause {
                    // Only a pack of one text is refused so.
                    Error::TooLittleMemory { .. } => cause.in_request(places[0]),
                    _ => cause,
                })?;
                (places, texts) = (&places[count..], &texts[count..]);
                tracing::info!(done = journal.answered + count, total = self.total);
            }
            self.unchecked.take().map_or(Ok(()), |last| journal.add(&last))?;
        }
        Ok(())
    }

    /// With their completions. A pack gives a given text its scores.
    fn texts(&mut self, list: &List, places: &[usize], is_given: bool) -> Result<Vec<Statement>> {
        if is_given {
            return Ok(places.iter().map(|place| list.statements[*place].clone()).collect());
        }
        let requests: Vec<_> = places.iter().map(|place| list.requests[*place].clone()).collect();
        let answers = self.prover.generate_all(&requests).into_iter().zip(places);
        answers
            .map(|(answer, place)| Ok(answer.map_err(|it| it.in_request(*place))?.statement))
            .collect()
    }

    /// Proves the first texts, and says how many.
    fn prove_pack(
        &mut self,
        listing: Listing,
        texts: &[Statement],
        most_rows: &mut usize,
        journal: &mut Journal,
    ) -> Result<usize> {
        let (last, mut checked) = (self.unchecked.take(), Ok(()));
        let made = rayon::in_place_scope(|scope| {
            scope.spawn(|_| checked = last.map_or(Ok(()), |last| journal.add(&last)));
            let (pack, layout) = self.fit(&listing, texts, most_rows)?;
            let pack = self.prover.engine.score_pack(pack).map_err(Error::prover)?;
            let _span = tracing::info_span!("prove").entered();
            self.unchecked =
                Some(self.prover.engine.prove_pack(&pack, &layout).map_err(Error::prover)?);
            Ok(pack.texts().len())
        });
        self.packs += 1;
        checked.and(made)
    }

    /// The longest pack of the first texts that is cheap to prove. It lowers `most_rows` to that.
    fn fit(
        &self,
        listing: &Listing,
        texts: &[Statement],
        most_rows: &mut usize,
    ) -> Result<(Pack, Layout)> {
        loop {
            let (mut count, mut rows) = (0, 0);
            for text in texts.iter().take(MOST_TEXTS) {
                if count > 0 && rows + text.lengths().rows > *most_rows {
                    break;
                }
                (count, rows) = (count + 1, rows + text.lengths().rows);
            }
            let own = Listing { places: listing.places[..count].into(), ..*listing };
            let pack = Pack::new(own, texts[..count].into());
            match self.prover.engine.planner().layout(&pack) {
                Ok(layout) if count == 1 || rows <= LEAST_ROWS || layout.segments.len() == 1 => {
                    return Ok((pack, layout));
                }
                Err(cause) if count == 1 => return Err(explain(cause, self.prover.max_memory)),
                _ => *most_rows = rows - rows.div_ceil(8),
            }
        }
    }
}
