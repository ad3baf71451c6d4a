//! Each format against its makers' library, which `scripts/make_quantised_tensors.py` recorded.

use std::collections::BTreeMap;
use std::fs;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};
use sworn_models::Result;
use sworn_models::tensors::{Checkpoint, Quantisation, Role, Runs, Tensors, WHOLE_FILE};

use crate::support::{fixture, names_in};

#[derive(Clone)]
struct Part {
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

/// One tensor of the module `up`.
#[derive(Clone)]
struct Case {
    settings: Value,
    parts: BTreeMap<String, Part>,
    expected: Part,
}

impl Case {
    fn all() -> impl Iterator<Item = (String, Self)> {
        let files = names_in(&fixture("../quantised/tensors"));
        assert!(files.len() >= 25);
        let names = files.into_iter().map(|file| file.replace(".safetensors", ""));
        names.map(|name| (name.clone(), Self::of(&name)))
    }

    fn of(name: &str) -> Self {
        let file = fs::read(fixture(&format!("../quantised/tensors/{name}.safetensors"))).unwrap();
        let (_, header) = SafeTensors::read_metadata(&file).unwrap();
        let settings = &header.metadata().as_ref().unwrap()["quantization_config"];
        let part = |(name, view): (String, TensorView)| {
            let (dtype, shape, bytes) = (view.dtype(), view.shape().into(), view.data().into());
            (name.replace("up.", ""), Part { dtype, shape, bytes })
        };
        let all = SafeTensors::deserialize(&file).unwrap().tensors();
        let mut parts: BTreeMap<_, _> = all.into_iter().map(part).collect();
        let expected = parts.remove("expected").unwrap();
        Self { settings: serde_json::from_str(settings).unwrap(), parts, expected }
    }

    fn with(mut self, edit: impl FnOnce(&mut Self)) -> Self {
        edit(&mut self);
        self
    }

    fn part(&mut self, name: &str) -> &mut Part {
        self.parts.get_mut(name).unwrap()
    }

    fn rename(&mut self, old: &str, new: &str) {
        let part = self.parts.remove(old).unwrap();
        self.parts.insert(new.into(), part);
    }

    fn len(&self) -> usize {
        self.expected.shape.iter().product()
    }

    /// The file lacks the prefix `model.`.
    fn read(&self, runs: Runs, len: usize) -> Result<Vec<u32>> {
        let folder = tempfile::tempdir().unwrap();
        let views = self.parts.iter().map(|(name, Part { dtype, shape, bytes })| {
            (format!("up.{name}"), TensorView::new(*dtype, shape.clone(), bytes).unwrap())
        });
        safetensors::serialize_to_file(views, None, &folder.path().join(WHOLE_FILE)).unwrap();
        let config = json!({"quantization_config": self.settings}).to_string();
        let checkpoint =
            Checkpoint::open(folder.path())?.with_quantisation(Quantisation::of_config(&config)?);

        let is_stacked = self.expected.shape.len() == 3;
        let name = if is_stacked { "model.up.down_proj" } else { "model.up.weight" };
        let mut values = vec![f32::NAN; len];
        checkpoint.find(name, &self.expected.shape, Role::Gain)?.read(runs, &mut values);
        assert!(checkpoint.stores(name));
        Ok(values.into_iter().map(f32::to_bits).collect())
    }

    fn whole(&self) -> Result<Vec<u32>> {
        self.read(Runs { start: 0, len: self.len(), stride: 1 }, self.len())
    }

    fn expected_bits(&self) -> Vec<u32> {
        self.expected.bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
    }

    /// Libraries differ in the sign of a zero, which no weight keeps.
    fn is_as_expected(&self) -> bool {
        let floats = |bits: Vec<u32>| Vec::from_iter(bits.into_iter().map(f32::from_bits));
        floats(self.whole().unwrap()) == floats(self.expected_bits())
    }

    #[track_caller]
    fn is_refused(&self, cause: &str) {
        let message = self.whole().expect_err(cause).to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn every_format_gives_exactly_its_librarys_values() {
    Case::all().for_each(|(name, case)| assert!(case.is_as_expected(), "{name}"));
}

#[test]
fn runs_may_start_anywhere_and_cross_rows() {
    for (name, case) in Case::all() {
        let (whole, runs) = (case.whole().unwrap(), Runs { start: 3, len: 7, stride: 11 });
        let wanted = whole[3..].chunks_exact(11).flat_map(|run| &run[..7]).copied();
        let wanted = Vec::from_iter(wanted);
        assert!(case.read(runs, wanted.len()).unwrap() == wanted, "{name}");
    }
}

#[test]
fn no_quantised_tensor_is_read_without_its_settings_or_under_anothers() {
    for (name, case) in Case::all() {
        case.clone().with(|case| case.settings = Value::Null).is_refused("does not say how");
        let other = if name == "mxfp4-experts" { "fp8" } else { "mxfp4" };
        case.with(|case| case.settings = json!({"quant_method": other})).is_refused("lacks");
    }
}

#[test]
fn each_part_is_needed_or_changes_nothing() {
    for (name, case) in Case::all() {
        for part in case.parts.keys() {
            let without = case.clone().with(|case| drop(case.parts.remove(part)));
            let is_idle = ["input_scale", "weight_shape", "down_proj_bias"].contains(&&**part)
                || (part == "g_idx" && name != "gptq-act-order");
            match is_idle {
                true => assert!(without.is_as_expected(), "{name} {part}"),
                false => without.is_refused("lacks the tensor"),
            }
        }
    }
}

#[test]
fn a_tensor_or_a_part_of_another_shape_is_refused() {
    for (name, case) in Case::all() {
        for axis in 0..case.expected.shape.len() {
            case.clone().with(|case| case.expected.shape[axis] += 8).is_refused("the shape");
        }
        let is_read = |part: &&String| !part.ends_with("bias") && !part.ends_with("shape");
        for part in case.parts.keys().filter(is_read) {
            let Some(&rows @ 2..) = case.parts[part].shape.first() else { continue };
            let longer = case.clone().with(|case| {
                let Part { shape, bytes, .. } = case.part(part);
                bytes.extend_from_within(..bytes.len() / rows);
                shape[0] += 1;
            });
            let message = longer.whole().expect_err(part).to_string();
            assert!(message.contains("the shape"), "{name}: {message}");
        }
    }
}

#[test]
fn scales_have_other_names_and_types_in_other_writers() {
    let auto_fp8 = Case::of("fp8-tensor").with(|case| {
        case.settings = json!({"quant_method": "fp8", "activation_scheme": "static"});
        case.rename("weight_scale_inv", "weight_scale");
    });
    assert!(auto_fp8.is_as_expected());
    let stacked = Case::of("fp8-experts");
    assert!(
        stacked
            .with(|case| case.rename("down_proj_scale_inv", "down_proj_weight_scale"))
            .is_as_expected()
    );
    let in_bf16 = Case::of("fp8-ue8m0").with(|case| {
        let Part { dtype, bytes, .. } = case.part("weight_scale_inv");
        *bytes = bytes.iter().flat_map(|power| (u16::from(*power) << 7).to_le_bytes()).collect();
        *dtype = Dtype::BF16;
    });
    assert!(in_bf16.is_as_expected());
}

#[test]
fn what_would_be_misread_is_refused() {
    let with = |name, edit: fn(&mut Case)| Case::of(name).with(edit);
    let widened = with("fp8-block", |case| *case.part("weight") = case.expected.clone());
    widened.is_refused("`up.weight` is stored as F32");
    widened.with(|case| case.settings = Value::Null).is_refused("`up.weight_scale_inv` (F32)");
    with("fp8-block", |case| case.part("weight").dtype = Dtype::I8).is_refused("stored as I8");
    with("fp8-experts", |case| case.settings["quant_method"] = "fbgemm_fp8".into())
        .is_refused("stored as F8_E4M3");
    with("modelopt-nvfp4", |case| case.part("weight_scale").dtype = Dtype::U8)
        .is_refused("stored as U8");
    with("modelopt-nvfp4", |case| case.rename("input_scale", "pre_quant_scale"))
        .is_refused("comes with `up.pre_quant_scale`");
    with("gptq-act-order", |case| case.part("g_idx").bytes[0] = 4)
        .is_refused("none of its 4 groups");

    with("fp8-block", |case| case.settings["weight_block_size"] = json!([4, 4]))
        .is_refused("groups of one size");
    let two_sizes_fit = with("compressed-block", |case| {
        let groups = &mut case.settings["config_groups"];
        groups["group_1"] = groups["group_0"].clone();
        groups["group_1"]["weights"]["block_structure"] = json!([5, 6]);
    });
    two_sizes_fit.is_refused("groups of one size");
}

#[test]
fn the_patterns_that_are_no_number_stay_so() {
    for (part, bits) in [("weight", 0x7f), ("weight", 0xff), ("weight_scale_inv", 0xff)] {
        let case = Case::of("fp8-ue8m0").with(|case| case.part(part).bytes[0] = bits);
        assert!(f32::from_bits(case.whole().unwrap()[0]).is_nan());
    }
}
