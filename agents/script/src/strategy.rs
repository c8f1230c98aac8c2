//! A compiled script, and what is asked of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rankscope_analysis::strategy::{Digest, RankDigest, RankWish, Wish};
use rankscope_data::{Rank, RankSet};
use rhai::{AST, CallFnOptions, Dynamic, EvalAltResult, FnPtr, Scope};

use crate::api::kind_of;
use crate::api::step::{Chosen, Effect, Step, Stop};
use crate::sandbox::{self, ENGINE, Outcome, RUN};
use crate::settings::{self, Constants};
use crate::{Manner, Script, ScriptError, names, shared};

pub struct Strategy {
    script: Arc<Script>,
    ast: AST,
    constants: Constants,
    manner: Manner,
    /// How many the script defines.
    pub(crate) properties: usize,
    /// Every field that it reads, of anything.
    pub(crate) fields: BTreeSet<String>,
}

/// What a strategy wants for some ranks.
#[derive(Debug, Default)]
pub struct Plan {
    /// `None` when the search is over.
    pub wish: Option<Wish>,
    pub ranks: BTreeMap<Rank, RankWish>,
    pub printed: Vec<String>,
}

impl Strategy {
    pub fn compile(script: Arc<Script>) -> Result<Self, ScriptError> {
        let (parser, text) = (sandbox::parser(), shared::complete(&script.text));
        let syntax = |error| ScriptError::of_syntax(&script, error);
        // The shared functions that follow an unclosed bracket would hide it.
        let first_reading =
            parser.compile(&text).map_err(|error| parser.compile(&script.text).err().unwrap_or(error));
        let constants = settings::constants(&first_reading.map_err(syntax)?, &script.settings)
            .map_err(|message| ScriptError::about(&script.name, message))?;
        let known: Scope =
            constants.iter().map(|(name, value)| (name.clone(), true, value.clone())).collect();
        let ast = ENGINE.compile_with_scope(&known, &text).map_err(syntax)?;
        let fields = names::check(&ast).map_err(|(at, message)| ScriptError::at(&script, at, message))?;

        let mut strategy = Self { script, ast, constants, fields, manner: Manner::default(), properties: 0 };
        let declared = || RUN.with_borrow(|run| (run.declarations.manner, run.declarations.properties.len()));
        (strategy.manner, strategy.properties) = strategy.run(|| Ok(declared()))?;
        Ok(strategy)
    }

    pub fn script(&self) -> &Arc<Script> {
        &self.script
    }

    pub fn manner(&self) -> Manner {
        self.manner
    }

    /// Asks for the next step once, and about single ranks only where the step has closures.
    pub fn plan(
        &self,
        job: &Arc<Digest>,
        ranks: &RankSet,
        digest: impl Fn(Rank) -> RankDigest + Send,
    ) -> Result<Plan, ScriptError> {
        self.run(move || {
            let mut plan = Plan::default();
            if let Some(Step { mut wish, choices }) = self.next(job)? {
                RUN.with_borrow_mut(|run| run.frozen = true);
                let narrowed = choices.iter().any(|(effect, _)| matches!(effect, Effect::Only));
                wish.probes.only = narrowed.then(RankSet::default);
                for rank in ranks.iter() {
                    let own = self.wish_for(rank, &choices, job, &digest, &mut wish.probes.only)?;
                    for &probe in &own.probes {
                        wish.local.entry(probe.to_owned()).or_default().insert(rank);
                    }
                    plan.ranks.insert(rank, own);
                }
                plan.wish = Some(wish);
            }
            plan.printed = RUN.with_borrow_mut(|run| std::mem::take(&mut run.printed));
            Ok(plan)
        })
    }

    /// Runs the script's top level, and then the work.
    pub(crate) fn run<T: Send>(&self, work: impl FnOnce() -> Outcome<T> + Send) -> Result<T, ScriptError> {
        let outcome = sandbox::run(&self.constants, || {
            ENGINE.run_ast(&self.ast)?;
            RUN.with_borrow_mut(|run| run.declarations.closed = true);
            work()
        });
        outcome.map_err(|error| ScriptError::of_run(&self.script, &error))
    }

    fn next(&self, job: &Arc<Digest>) -> Outcome<Option<Step>> {
        if !self.ast.iter_functions().any(|function| function.name == "next" && function.params.len() == 1) {
            return Err(
                "a strategy needs `fn next(job)` or a `property`; `rankscope strategies look` prints a short one".into()
            );
        }
        let (options, arguments) = (CallFnOptions::new().eval_ast(false), (job.clone(),));
        let answer = ENGINE.call_fn_with_options(options, &mut Scope::new(), &self.ast, "next", arguments);
        let answer: Dynamic = answer.map_err(|error| self.within("next", error))?;
        match answer.flatten().try_cast_result::<Step>() {
            Ok(step) => Ok(Some(step)),
            Err(other) if other.is::<Stop>() => Ok(None),
            Err(other) => {
                Err(self
                    .blame("next", format!("`next` must give a step or `stop()`, not {}", kind_of(&other))))
            }
        }
    }

    fn wish_for(
        &self,
        rank: Rank,
        choices: &[(Effect, Chosen)],
        job: &Arc<Digest>,
        digest: impl Fn(Rank) -> RankDigest,
        only: &mut Option<RankSet>,
    ) -> Outcome<RankWish> {
        let mut wish = RankWish::default();
        for (effect, chosen) in choices {
            let applies = match chosen {
                Chosen::All => true,
                Chosen::These(ranks) => ranks.contains(rank),
                Chosen::Asked(closure) => {
                    self.ask(closure, Dynamic::from(digest(rank)), job, "true or false")?
                }
            };
            match *effect {
                Effect::Density(part) if applies => wish.density *= part,
                Effect::Probe(name) if applies => wish.probes.push(name),
                Effect::Only if applies => only.get_or_insert_default().insert(rank),
                _ => {}
            }
        }
        Ok(wish)
    }

    /// Calls a closure, with the job too if it takes two arguments. Its answer must be of the named kind.
    pub(crate) fn ask<T: Clone + 'static>(
        &self,
        closure: &FnPtr,
        subject: Dynamic,
        job: &Arc<Digest>,
        kind: &str,
    ) -> Outcome<T> {
        let takes_job = self.ast.iter_fn_def().any(|definition| {
            definition.name == closure.fn_name() && definition.params.len() == closure.curry().len() + 2
        });
        let answer: Outcome<Dynamic> = match takes_job {
            true => closure.call(&ENGINE, &self.ast, (subject, job.clone())),
            false => closure.call(&ENGINE, &self.ast, (subject,)),
        };
        let answer = answer.map_err(|error| self.within(closure.fn_name(), error))?;
        let wrong =
            |other| self.blame(closure.fn_name(), format!("this must give {kind}, not {}", kind_of(&other)));
        answer.flatten().try_cast_result().map_err(wrong)
    }

    fn blame(&self, function: &str, message: String) -> Box<EvalAltResult> {
        self.within(function, message.into())
    }

    /// Puts an error that has no place of its own at the start of the function.
    fn within(&self, function: &str, mut error: Box<EvalAltResult>) -> Box<EvalAltResult> {
        let definition = self.ast.iter_fn_def().find(|definition| definition.name == function);
        if let Some(definition) = definition.filter(|_| error.position().is_none()) {
            error.set_position(definition.body.start_position());
        }
        error
    }
}
