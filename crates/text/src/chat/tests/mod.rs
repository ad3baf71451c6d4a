mod one_result;
mod roles;

#[track_caller]
fn assert_refused(result: crate::Result<String>, cause: &str) {
    assert!(
        result.as_ref().is_err_and(|error| error.to_string().contains(cause)),
        "{cause}: {result:?}"
    );
}
