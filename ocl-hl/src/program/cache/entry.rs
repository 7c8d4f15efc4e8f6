//! The bytes of a cache entry.

use std::sync::Arc;

use ocl_core::{AccessQualifier, AddressQualifier, TypeQualifier};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::{ParamInfo, Program, Result, Signature};

/// Changes with the format.
const MAGIC: &[u8] = b"ocl-hl cache 1\n";

pub(super) type Key = u128;

/// A list of byte strings, each behind its length.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Fields(Vec<u8>);

impl Fields {
    pub(super) fn push(&mut self, field: impl AsRef<[u8]>) {
        let field = field.as_ref();
        self.0.extend_from_slice(&(field.len() as u64).to_le_bytes());
        self.0.extend_from_slice(field);
    }

    pub(super) fn key(&self) -> Key {
        xxh3_128(&self.0)
    }

    pub(super) fn texts(self) -> Option<Vec<String>> {
        split(&self.0)?.into_iter().map(text).collect()
    }

    /// The file's bytes. The checksum covers the key, so an entry is of no use under another name.
    pub(super) fn seal(&self, key: Key) -> Vec<u8> {
        [MAGIC, &checksum(key, &self.0), &self.0].concat()
    }

    pub(super) fn unseal(key: Key, file: &[u8]) -> Option<Self> {
        let (sum, body) = file.strip_prefix(MAGIC)?.split_first_chunk()?;
        (*sum == checksum(key, body)).then(|| Self(body.into()))
    }
}

impl<F: AsRef<[u8]>> FromIterator<F> for Fields {
    fn from_iter<I: IntoIterator<Item = F>>(each: I) -> Self {
        let mut fields = Self::default();
        each.into_iter().for_each(|field| fields.push(field));
        fields
    }
}

impl AsRef<[u8]> for Fields {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

fn checksum(key: Key, body: &[u8]) -> [u8; 16] {
    let mut hasher = Xxh3::new();
    hasher.update(&key.to_le_bytes());
    hasher.update(body);
    hasher.digest128().to_le_bytes()
}

fn split(mut bytes: &[u8]) -> Option<Vec<&[u8]>> {
    let mut fields = Vec::new();
    while !bytes.is_empty() {
        let (len, rest) = bytes.split_first_chunk()?;
        let field;
        (field, bytes) = rest.split_at_checked(u64::from_le_bytes(*len).try_into().ok()?)?;
        fields.push(field);
    }
    Some(fields)
}

fn text(bytes: &[u8]) -> Option<String> {
    String::from_utf8(bytes.into()).ok()
}

/// A program, with all that a driver forgets about one that it loads from binaries.
#[derive(Debug, PartialEq)]
pub(super) struct SavedProgram {
    pub(super) binaries: Vec<Vec<u8>>,
    pub(super) log: String,
    /// Sorted by name.
    pub(super) signatures: Vec<Arc<Signature>>,
}

impl SavedProgram {
    /// `None` if the driver has no binary or no argument info to give.
    pub(super) fn of(program: &Program) -> Result<Option<Self>> {
        let signatures = program.kernel_names().iter().map(|name| program.signature(name));
        let signatures = signatures.collect::<Result<Vec<_>>>()?;
        if signatures.iter().any(|signature| signature.params().is_none()) {
            return Ok(None);
        }
        let (binaries, log) = (program.binaries()?, program.0.built.raw_log.clone());
        Ok((!binaries.iter().any(Vec::is_empty)).then_some(Self { binaries, log, signatures }))
    }

    pub(super) fn encode(&self) -> Fields {
        let kernel = |signature: &Arc<Signature>| {
            let mut fields = Fields::from_iter([signature.name()]);
            signature.params().into_iter().flatten().for_each(|p| fields.push(encode_param(p)));
            fields
        };
        let mut fields = Fields::from_iter([&self.log]);
        fields.push(Fields::from_iter(&self.binaries));
        fields.push(Fields::from_iter(self.signatures.iter().map(kernel)));
        fields
    }

    pub(super) fn decode(fields: Fields) -> Option<Self> {
        let kernel = |bytes| {
            let fields = split(bytes)?;
            let (name, params) = fields.split_first()?;
            let params = params.iter().copied().map(decode_param).collect::<Option<_>>()?;
            Some(Arc::new(Signature::new(text(name)?, params)))
        };
        let [log, binaries, kernels] = split(&fields.0)?.try_into().ok()?;
        Some(Self {
            binaries: split(binaries)?.into_iter().map(Into::into).collect(),
            log: text(log)?,
            signatures: split(kernels)?.into_iter().map(kernel).collect::<Option<_>>()?,
        })
    }
}

fn encode_param(param: &ParamInfo) -> Fields {
    Fields::from_iter([
        param.name().as_bytes(),
        param.type_name().as_bytes(),
        &param.address_space().0.to_le_bytes(),
        &param.access().0.to_le_bytes(),
        &param.qualifiers().bits().to_le_bytes(),
    ])
}

fn decode_param(bytes: &[u8]) -> Option<ParamInfo> {
    let [name, type_name, space, access, qualifiers] = split(bytes)?.try_into().ok()?;
    Some(ParamInfo::new(
        text(name)?,
        text(type_name)?,
        AddressQualifier(u32::from_le_bytes(space.try_into().ok()?)),
        AccessQualifier(u32::from_le_bytes(access.try_into().ok()?)),
        TypeQualifier::from_bits_retain(u64::from_le_bytes(qualifiers.try_into().ok()?)),
    ))
}

#[cfg(test)]
mod tests {
    use ocl_testkit::{Rng, seeded};

    use super::*;

    fn random_program(rng: &mut Rng) -> SavedProgram {
        let word = |rng: &mut Rng| (0..rng.usize(..9)).map(|_| rng.char(..)).collect::<String>();
        let param = |rng: &mut Rng| {
            let (space, access) = (AddressQualifier(rng.u32(..)), AccessQualifier(rng.u32(..)));
            let qualifiers = TypeQualifier::from_bits_retain(rng.u64(..));
            ParamInfo::new(word(rng), word(rng), space, access, qualifiers)
        };
        let kernel = |rng: &mut Rng| {
            Arc::new(Signature::new(word(rng), (0..rng.usize(..5)).map(|_| param(rng)).collect()))
        };
        SavedProgram {
            binaries: (0..rng.usize(..3)).map(|_| word(rng).into()).collect(),
            log: word(rng),
            signatures: (0..rng.usize(..4)).map(|_| kernel(rng)).collect(),
        }
    }

    fn damage(rng: &mut Rng, bytes: &mut Vec<u8>) {
        let at = rng.usize(..bytes.len());
        match rng.u8(..3) {
            0 => bytes[at] ^= 1 << rng.u8(..8),
            1 => bytes.truncate(at),
            _ => bytes.insert(at, rng.u8(..)),
        }
    }

    #[test]
    fn an_entry_reads_back_whole_or_not_at_all() {
        seeded(500, |rng| {
            let (program, key) = (random_program(rng), rng.u128(..));
            let mut file = program.encode().seal(key);
            assert_eq!(Fields::unseal(key, &file).and_then(SavedProgram::decode), Some(program));
            assert_eq!(Fields::unseal(key ^ 1, &file), None);
            damage(rng, &mut file);
            assert_eq!(Fields::unseal(key, &file), None);
        });
    }

    #[test]
    fn any_body_that_decodes_is_what_its_program_encodes_to() {
        seeded(2000, |rng| {
            let mut body = random_program(rng).encode().0;
            damage(rng, &mut body);
            if let Some(program) = SavedProgram::decode(Fields(body.clone())) {
                assert_eq!(program.encode().0, body);
            }
        });
    }
}
