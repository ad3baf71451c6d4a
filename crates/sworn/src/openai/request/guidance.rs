//! A request's tools, its format and its template's variables.

use std::collections::HashSet;

use sworn_text::json::{Json, excerpt};

use super::neutral::is_neutral;
use super::{Endpoint, Fields, Read, Refusal};
use crate::Guidance;
use crate::guidance::Rules;

/// With the parameter that has its schemas.
pub(super) fn read(fields: &mut Fields, endpoint: Endpoint) -> Read<(Guidance, &'static str)> {
    let mut rules = Rules::default();
    let (name, schema) = schema(fields, endpoint)?.unzip();
    rules.schema = schema;
    if endpoint != Endpoint::Completion {
        variables(fields, endpoint, &mut rules)?;
        tools(fields, endpoint, &mut rules)?;
    }
    let name = name.filter(|_| !rules.must_call).unwrap_or("tools");
    Ok((Guidance::new(rules), name))
}

fn schema(fields: &mut Fields, endpoint: Endpoint) -> Read<Option<(&'static str, Json)>> {
    let own = if endpoint == Endpoint::Response {
        let mut text = fields.object("text")?;
        let format = text.object("format")?;
        text.finish(|name, value| name == "verbosity" && is_neutral(name, value, false))?;
        ("text.format", of_format(format, false)?)
    } else {
        ("response_format", of_format(fields.object("response_format")?, true)?)
    };
    // vLLM's two names.
    let mut outputs = fields.object("structured_outputs")?;
    let others =
        [("guided_json", fields.json("guided_json")), ("structured_outputs", outputs.json("json"))];
    outputs.finish_ignoring(&[])?;
    let mut given =
        [own].into_iter().chain(others).filter_map(|(name, schema)| Some((name, schema?)));
    match (given.next(), given.next()) {
        (Some((first, _)), Some((second, _))) => {
            Err(Refusal::invalid(second, format_args!("cannot be given beside `{first}`")))
        }
        (Some((name, Json::String(text))), None) => {
            Ok(Some((name, text.parse().map_err(|cause| Refusal::because(name, cause))?)))
        }
        (one, _) => Ok(one),
    }
}

/// A format's name and description are labels, and a schema is enforced whether or not it is `strict`.
fn of_format(mut format: Fields, is_nested: bool) -> Read<Option<Json>> {
    const LABELS: [&str; 3] = ["name", "description", "strict"];
    let any_object = || Json::object([("type", "object".into())]);
    let schema = match format.take::<String>("type", "a string")?.as_deref() {
        None | Some("text") => None,
        Some("json_object") => Some(any_object()),
        Some("json_schema") if is_nested => {
            let mut inner = format.object("json_schema")?;
            let schema = inner.require("schema")?;
            inner.finish_ignoring(&LABELS).map(|()| Some(schema))?
        }
        Some("json_schema") => Some(format.require("schema")?),
        Some(_) => {
            return Err(format.invalid("type", "must be `text`, `json_object` or `json_schema`"));
        }
    };
    format.finish_ignoring(&LABELS).map(|()| schema)
}

/// As in vLLM, the effort of reasoning is a variable, which a template may use.
fn variables(fields: &mut Fields, endpoint: Endpoint, rules: &mut Rules) -> Read<()> {
    const KWARGS: &str = "chat_template_kwargs";
    const EFFORT: &str = "reasoning_effort";
    let effort = if endpoint == Endpoint::Response {
        let mut reasoning = fields.object("reasoning")?;
        let effort = reasoning.json("effort");
        reasoning.finish_ignoring(&["summary", "generate_summary"]).map(|()| effort)?
    } else {
        fields.json(EFFORT)
    };
    let kwargs = fields.json(KWARGS);
    if let Some((own, effort)) =
        kwargs.as_ref().and_then(|all| all.get(EFFORT)).zip(effort.as_ref())
        && own != effort
    {
        return Err(Refusal::invalid(
            KWARGS,
            format_args!("has another `{EFFORT}` than the request"),
        ));
    }
    let mut all = effort.map(|effort| Json::object([(EFFORT, effort)])).into_iter().chain(kwargs);
    all.try_for_each(|own| rules.set_variables(own))
        .map_err(|cause| Refusal::because(KWARGS, cause))
}

fn tools(fields: &mut Fields, endpoint: Endpoint, rules: &mut Rules) -> Read<()> {
    let mut names = HashSet::new();
    for mut tool in fields.list("tools")? {
        if tool.get("type") != Some(&"function".into()) {
            return Err(Refusal::invalid("tools", "may have only tools of the `type` `function`"));
        }
        if endpoint == Endpoint::Response {
            let mut function = Fields::of("tools[]", tool)?;
            let kind = function.require("type")?;
            tool = Json::object([("type", kind), ("function", Json::Object(function.unread))]);
        }
        let mut function =
            Fields::of("tools[].function", tool.get("function").cloned().unwrap_or_default())?;
        let name = function.text("name")?;
        if name.is_empty() || !names.insert(name.clone()) {
            return Err(Refusal::invalid("tools", "must each have a name of their own"));
        }
        let no_arguments = || Json::object([("properties", Json::object([]))]);
        rules.callable.push((name, function.json("parameters").unwrap_or_else(no_arguments)));
        rules.is_strict |= function.flag("strict")? == Some(true);
        rules.variables.tools.push(tool);
    }
    rules.is_one_call = fields.flag("parallel_tool_calls")? == Some(false);
    fields.json("tool_choice").map_or(Ok(()), |choice| choose(&choice, rules))
}

fn choose(choice: &Json, rules: &mut Rules) -> Read<()> {
    let invalid = |problem: &str| Err(Refusal::invalid("tool_choice", problem));
    let named = choice.get("function").unwrap_or(choice).get("name").and_then(Json::as_str);
    match (choice.as_str(), named.filter(|_| choice.get("type") == Some(&"function".into()))) {
        (Some("auto"), _) => {}
        (Some("none"), _) => (rules.callable, rules.is_strict) = (vec![], false),
        (Some("required"), _) if rules.callable.is_empty() => return invalid("needs `tools`"),
        (Some("required"), _) => rules.must_call = true,
        (_, Some(name)) => {
            rules.callable.retain(|(own, _)| own == name);
            if rules.callable.is_empty() {
                return invalid(&format!(
                    "names {:?}, which is not among the `tools`",
                    excerpt(name)
                ));
            }
            (rules.must_call, rules.is_one_call) = (true, true);
        }
        _ => return invalid("must be `none`, `auto`, `required` or one function"),
    }
    Ok(())
}
