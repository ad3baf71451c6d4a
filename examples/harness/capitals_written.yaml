task: capitals_written
dataset_path: json
dataset_kwargs:
  data_files:
    test: examples/harness/capitals.jsonl
test_split: test
doc_to_text: "The capital of {{country}} is"
output_type: generate_until
doc_to_target: " {{capital}}"
generation_kwargs:
  until: [".", ","]
  max_gen_toks: 6
  do_sample: false
metric_list:
  - metric: exact_match
    aggregation: mean
    higher_is_better: true
