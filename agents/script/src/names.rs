//! Finds misspelt names even in branches that no rehearsal takes.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use rhai::{AST, ASTNode, Expr, FnCallExpr, Position, Stmt};

use crate::sandbox::ENGINE;

/// Calls that the engine carries out itself, and the core of the language.
const KEYWORDS: [&str; 9] =
    ["print", "debug", "type_of", "Fn", "call", "curry", "is_shared", "is_def_fn", "is_def_var"];

/// Getters are here too, as `get$name`.
static NATIVE: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let names = ENGINE.collect_fn_metadata(None, |function| Some(function.metadata.name.to_string()), true);
    names.into_iter().chain(KEYWORDS.map(str::to_owned)).collect()
});

/// The fields that the script reads of anything, or else the first name that stands for nothing.
pub fn check(ast: &AST) -> Result<BTreeSet<String>, (Position, String)> {
    let (mut fields, mut own, mut calls, mut of_job) =
        (BTreeSet::new(), BTreeSet::new(), Vec::new(), Vec::new());
    own.extend(ast.iter_functions().map(|function| function.name.to_owned()));
    let mut call = |call: &FnCallExpr, at: Position| {
        if call.op_token.is_none() {
            calls.push((at, call.name.to_string()));
        }
    };
    ast.walk(&mut |path: &[ASTNode]| {
        match path.last() {
            Some(ASTNode::Expr(Expr::FnCall(made, at) | Expr::MethodCall(made, at)))
            | Some(ASTNode::Stmt(Stmt::FnCall(made, at))) => call(made, *at),
            Some(ASTNode::Expr(Expr::Property(field, _))) => drop(fields.insert(field.2.to_string())),
            // A closure in a map is called like a method.
            Some(ASTNode::Expr(Expr::Map(map, _))) => own.extend(map.0.iter().map(|(key, _)| key.name.to_string())),
            Some(ASTNode::Expr(Expr::Dot(dot, ..))) if matches!(&dot.lhs, Expr::Variable(name, ..) if name.1 == "job") => {
                of_job.extend(first_field(&dot.rhs));
            }
            _ => {}
        }
        true
    });
    let calls = calls.into_iter().filter(|(_, name)| !own.contains(name) && !NATIVE.contains(name));
    let of_job = of_job
        .into_iter()
        .filter(|(_, name)| !own.contains(name) && !NATIVE.contains(&format!("get${name}")));
    let unknown = calls
        .map(|(at, name)| (at, format!("there is no function `{name}`")))
        .chain(of_job.map(|(at, name)| (at, format!("a job has no field `{name}`"))));
    unknown.min().map_or(Ok(fields), Err)
}

fn first_field(chain: &Expr) -> Option<(Position, String)> {
    match chain {
        Expr::Property(field, at) => Some((*at, field.2.to_string())),
        Expr::Dot(rest, ..) | Expr::Index(rest, ..) => first_field(&rest.lhs),
        _ => None,
    }
}
