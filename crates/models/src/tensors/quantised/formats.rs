//! Where each format keeps a tensor's codes, zero points and scales.
//!
//! The configuration names the format, but the files say which tensors have it: each library spells
//! its list of unquantised modules in its own way, and a tensor's type leaves no doubt.

use safetensors::Dtype;

use super::Dequantised;
use super::groups::Groups;
use super::numbers::{Number, e4m3};
use super::parts::{Parts, part_name};
use super::settings::{Format, Quantisation};
use super::view::{Layout, View};
use crate::tensors::Floats;
use crate::tensors::shards::Shards;
use crate::tensors::stored::Stored;
use crate::{Error, Result};

/// Codes that are not stored under the tensor's own name.
const PACKED: [&str; 3] = [".qweight", "_packed", "_blocks"];
/// Those of codes that are. Each multiplies, whatever its name says.
const SCALES: [&str; 3] = ["_scale", "_scale_inv", "_weight_scale"];

const TWO_LANES: &[usize] = &[0, 1];
const EIGHT_LANES: &[usize] = &[0, 1, 2, 3, 4, 5, 6, 7];
/// A word has its even rows first.
const AWQ_LANES: &[usize] = &[0, 4, 1, 5, 2, 6, 3, 7];
const MX_GROUP: usize = 32;

fn first_part<'a>(shards: &'a Shards, name: &str, parts: &[&str]) -> Option<Stored<'a>> {
    parts.iter().find_map(|part| shards.get(&part_name(name, part)))
}

pub fn is_packed(shards: &Shards, name: &str) -> bool {
    first_part(shards, name, &PACKED).is_some()
}

/// None if nothing about the tensor is quantised.
pub fn open(
    shards: &Shards,
    quantisation: Option<&Quantisation>,
    name: &str,
    shape: &[usize],
) -> Result<Option<Box<dyn Floats>>> {
    let sign = first_part(shards, name, &PACKED)
        .or_else(|| shards.get(name).filter(|own| own.dtype.bitsize() <= 8))
        .or_else(|| first_part(shards, name, &SCALES));
    let Some(sign) = sign else { return Ok(None) };
    let Some(quantisation) = quantisation else {
        return Err(Error::Unexplained { name: sign.name.into(), found: sign.dtype.to_string() });
    };
    if shape.len() < 2 {
        return Err(sign.wrong_type());
    }
    let mut opener = Opener { parts: Parts::of(shards, name), quantisation, shape };
    let tensor = opener.open()?;
    opener.parts.finish()?;
    Ok(Some(Box::new(tensor)))
}

struct Opener<'a> {
    parts: Parts<'a>,
    quantisation: &'a Quantisation,
    /// That of the tensor before it was quantised.
    shape: &'a [usize],
}

impl<'a> Opener<'a> {
    fn open(&mut self) -> Result<Dequantised> {
        use Dtype::{F8_E4M3, F8_E5M2, I32, U8};
        use Format::{Awq, CompressedTensors, Fbgemm, Fp8, Gptq, ModelOpt, Mxfp4};

        let format = self.quantisation.format;
        let codes = self.parts.any(match format {
            Fp8 | Fbgemm | ModelOpt => &[""],
            CompressedTensors => &["_packed", ""],
            Mxfp4 => &["_blocks"],
            Awq | Gptq { .. } => &[".qweight"],
        })?;
        let (is_matrix, is_packed) = (self.shape.len() == 2, codes.name.ends_with("_packed"));
        match (format, codes.dtype) {
            (Fp8 | ModelOpt | CompressedTensors, F8_E4M3 | F8_E5M2) => self.fp8(&codes),
            // The shape of its stacked experts' scales does not say which axis they follow.
            (Fbgemm, F8_E4M3) if is_matrix => self.fp8(&codes),
            (ModelOpt, U8) => self.nvfp4(&codes, "_scale_2", |scale, global| scale * global),
            (CompressedTensors, U8) if is_packed => self.compressed_fp4(&codes),
            (CompressedTensors, I32) if is_packed => self.compressed_int4(&codes),
            (Mxfp4, U8) => self.transposed_mxfp4(codes),
            (Awq, I32) if is_matrix => self.awq(&codes),
            (Gptq { lowers_zero_points }, I32) if is_matrix => {
                self.gptq(&codes, lowers_zero_points)
            }
            _ => Err(codes.wrong_type()),
        }
    }

    fn fp8(&mut self, codes: &Stored) -> Result<Dequantised> {
        let number = Number::float(codes.dtype).ok_or_else(|| codes.wrong_type())?;
        let codes = self.codes(codes, number, Layout::PLAIN)?;
        let (scales, groups) = self.scales(&SCALES)?;
        let zero_points = self.zero_points(&groups, false)?;
        Ok(self.tensor(codes, zero_points, scale_view(&scales, &groups, Layout::PLAIN)?))
    }

    /// `join` gives a group's whole scale from its own and the tensor's, which is in `part`.
    fn nvfp4(
        &mut self,
        codes: &Stored,
        part: &str,
        join: fn(f32, f32) -> f32,
    ) -> Result<Dequantised> {
        let codes = self.codes(codes, Number::e2m1(), Layout::columns(TWO_LANES))?;
        let (scales, groups) = self.scales(&["_scale"])?;
        let scales = scales.of_type(Dtype::F8_E4M3)?;
        let global = self.parts.required(part)?.scalar()?;
        let number = Number::byte(|bits| join(e4m3(bits), global));
        Ok(self.tensor(codes, None, View::new(&scales, number, &groups, Layout::PLAIN)?))
    }

    /// NVFP4 or MXFP4.
    fn compressed_fp4(&mut self, codes: &Stored) -> Result<Dequantised> {
        if self.parts.dtype("_scale").and_then(Number::power_of_two).is_none() {
            return self.nvfp4(codes, "_global_scale", |scale, global| scale / global);
        }
        let codes = self.codes(codes, Number::e2m1(), Layout::columns(TWO_LANES))?;
        let (scales, groups) = self.scales(&["_scale"])?;
        Ok(self.tensor(codes, None, scale_view(&scales, &groups, Layout::PLAIN)?))
    }

    fn compressed_int4(&mut self, codes: &Stored) -> Result<Dequantised> {
        let codes = self.codes(codes, Number::int4(-8.0), Layout::columns(EIGHT_LANES))?;
        let (scales, groups) = self.scales(&["_scale"])?;
        let count = groups.counts()[self.shape.len() - 1];
        let groups = self.scattered("_g_idx", count)?.unwrap_or(groups);
        let zero_points = self.zero_points(&groups, self.quantisation.needs_zero_points)?;
        Ok(self.tensor(codes, zero_points, scale_view(&scales, &groups, Layout::PLAIN)?))
    }

    /// gpt-oss's experts are `[experts, inputs, outputs]`, and their codes are stored as
    /// `[experts, outputs, groups of inputs, bytes of a group]`.
    fn transposed_mxfp4(&mut self, mut codes: Stored) -> Result<Dequantised> {
        if let [outer @ .., groups, bytes] = &codes.shape[..]
            && 2 * bytes == MX_GROUP
        {
            codes.shape = [outer, &[groups.saturating_mul(*bytes)]].concat();
        }
        let codes = self.codes(&codes, Number::e2m1(), Layout::rows(TWO_LANES).transposed())?;
        let mut block = vec![1; self.shape.len()];
        block[self.shape.len() - 2] = MX_GROUP;
        let (scales, groups) = (self.parts.required("_scales")?, Groups::blocks(self.shape, block));
        Ok(self.tensor(codes, None, scale_view(&scales, &groups, Layout::PLAIN.transposed())?))
    }

    fn awq(&mut self, codes: &Stored) -> Result<Dequantised> {
        let layout = Layout::rows(AWQ_LANES).transposed();
        let codes = self.codes(codes, Number::int4(0.0), layout)?;
        self.with_transposed_groups(codes, Number::int4(0.0), layout)
    }

    fn gptq(&mut self, codes: &Stored, lowers_zero_points: bool) -> Result<Dequantised> {
        let layout = Layout::columns(EIGHT_LANES).transposed();
        let codes = self.codes(codes, Number::int4(0.0), layout)?;
        let zero_point = if lowers_zero_points { Number::LoweredNibble } else { Number::int4(0.0) };
        self.with_transposed_groups(codes, zero_point, Layout::rows(EIGHT_LANES).transposed())
    }

    /// AWQ and GPTQ keep scales and zero points as `[groups of a row, rows]`.
    fn with_transposed_groups(
        &mut self,
        codes: View,
        zero_point: Number,
        of_zero_points: Layout,
    ) -> Result<Dequantised> {
        let scales = self.parts.required(".scales")?;
        let count = scales.shape.first().copied().unwrap_or(1);
        let groups = match self.scattered(".g_idx", count)? {
            Some(groups) => groups,
            None => self.blocks(&scales, &[self.shape[0], count])?,
        };
        let zero_points = self.parts.required(".qzeros")?.of_type(Dtype::I32)?;
        let zero_points = View::new(&zero_points, zero_point, &groups, of_zero_points)?;
        let scales = scale_view(&scales, &groups, Layout::PLAIN.transposed())?;
        Ok(self.tensor(codes, Some(zero_points), scales))
    }

    /// Those of compressed-tensors, whose earlier releases did not pack them.
    fn zero_points(&mut self, groups: &Groups, are_required: bool) -> Result<Option<View>> {
        let Some(mut stored) = self.parts.required_if(are_required, "_zero_point")? else {
            return Ok(None);
        };
        if stored.is_scalar() {
            stored.shape = vec![1; self.shape.len()];
        }
        let (number, layout) = match stored.dtype {
            Dtype::I32 => (Number::int4(-8.0), Layout::rows(EIGHT_LANES)),
            Dtype::I8 => (Number::byte(|bits| bits.cast_signed().into()), Layout::PLAIN),
            other => (Number::float(other).ok_or_else(|| stored.wrong_type())?, Layout::PLAIN),
        };
        View::new(&stored, number, groups, layout).map(Some)
    }

    /// With one axis for each of the tensor's, and the blocks that they belong to.
    fn scales(&mut self, parts: &[&str]) -> Result<(Stored<'a>, Groups)> {
        let mut scales = self.parts.any(parts)?;
        let counts = match (self.shape, &scales.shape[..]) {
            _ if scales.is_scalar() => vec![1; self.shape.len()],
            ([_, _], &[rows]) => vec![rows, 1],
            ([_, _], &[rows, 1, columns, 1]) => vec![rows, columns],
            (_, counts) => counts.into(),
        };
        let groups = self.blocks(&scales, &counts)?;
        scales.shape = counts;
        Ok((scales, groups))
    }

    fn blocks(&self, scales: &Stored, counts: &[usize]) -> Result<Groups> {
        Groups::fitting(self.shape, counts, &self.quantisation.blocks).ok_or_else(|| {
            let (name, found) = (scales.name.into(), scales.shape.clone());
            Error::ScaleShape { name, found, tensor: self.shape.into() }
        })
    }

    fn scattered(&mut self, part: &str, count: usize) -> Result<Option<Groups>> {
        let list = self.parts.required_if(self.quantisation.is_act_order, part)?;
        list.map(|list| Groups::scattered(self.shape, count, list)).transpose()
    }

    fn codes(&self, stored: &Stored, number: Number, layout: Layout) -> Result<View> {
        View::new(stored, number, &Groups::singles(self.shape), layout)
    }

    fn tensor(&self, codes: View, zero_points: Option<View>, scales: View) -> Dequantised {
        Dequantised { columns: self.shape[self.shape.len() - 1], codes, zero_points, scales }
    }
}

fn scale_view(scales: &Stored, groups: &Groups, layout: Layout) -> Result<View> {
    let number = Number::float(scales.dtype).or_else(|| Number::power_of_two(scales.dtype));
    View::new(scales, number.ok_or_else(|| scales.wrong_type())?, groups, layout)
}
