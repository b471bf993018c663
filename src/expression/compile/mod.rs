//! From text to a checked [`Expression`], when a policy loads.

mod calls;
mod checker;
mod loops;

use std::sync::Arc;

use super::input::InputSet;
use super::node::{Node, Variable};
use super::syntax::{self, Uncompilable};
use super::types::Type;
use crate::model::budget::{Allowance, Limit, Share};
use checker::Checker;

/// About what one token takes in memory once it is compiled.
const TOKEN_BYTES: usize = 48;
const MOST_TOKENS_IN_A_POLICY: usize = 20_000;
/// The parser follows a chain such as `a ? b : c ? d : ...` by recursion, to the limit on tokens.
const PARSER_STACK_BYTES: usize = 32 << 20;

/// What an expression must give.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wanted {
    Bool,
    Text,
    /// A piece of a manifest, in whose literals types may be mixed.
    Field,
}

#[derive(Debug)]
pub struct Expression {
    pub(super) root: Node,
    reads: InputSet,
}

impl Expression {
    /// The inputs that it may read, itself or through variables.
    pub fn reads(&self) -> InputSet {
        self.reads
    }
}

/// Compiles the expressions of one policy, which share its variables and its limits.
pub struct Compiler {
    variables: Vec<Arc<Variable>>,
    expressions: usize,
    tokens: usize,
    /// Literal patterns and constants are charged to this.
    allowance: Allowance,
    /// The share of a review's budget that the policy's expressions draw on.
    pub share: Share,
}

impl Compiler {
    pub const MOST_EXPRESSIONS: usize = 500;

    pub fn new(share: Share) -> Compiler {
        Compiler {
            variables: Vec::new(),
            expressions: 0,
            tokens: 0,
            allowance: Allowance::new(4_000_000, 1 << 20),
            share,
        }
    }

    /// Adds `variables.NAME`, which later variables and all expressions can use.
    pub fn declare(&mut self, name: &str, source: &str) -> Result<(), Uncompilable> {
        let mut variable = self.check(source, None, InputSet::REVIEW)?;
        variable.name = name.into();
        // Kubernetes forgets the type of such a variable, and so allows more to be done with it.
        if variable.of_type.mentions("optional_type") {
            variable.of_type = Type::DYN;
        }
        self.variables.push(variable.into());
        Ok(())
    }

    pub fn compile(
        &mut self,
        source: &str,
        wanted: Wanted,
        allowed: InputSet,
    ) -> Result<Expression, Uncompilable> {
        let Variable { root, reads, .. } = self.check(source, Some(wanted), allowed)?;
        Ok(Expression { root, reads })
    }

    pub fn is_unused(&self) -> bool {
        self.expressions == 0
    }

    /// About how much memory all that was compiled holds.
    pub fn bytes(&self) -> usize {
        self.tokens * TOKEN_BYTES + self.allowance.spent(Limit::Memory)
    }

    fn check(
        &mut self,
        source: &str,
        wanted: Option<Wanted>,
        allowed: InputSet,
    ) -> Result<Variable, Uncompilable> {
        self.expressions += 1;
        if self.expressions > Compiler::MOST_EXPRESSIONS {
            return Err(Uncompilable::whole(format!(
                "the policy has more than {} expressions",
                Compiler::MOST_EXPRESSIONS
            )));
        }
        self.tokens += syntax::measure(source)?;
        if self.tokens > MOST_TOKENS_IN_A_POLICY {
            return Err(Uncompilable::whole(format!(
                "the policy's expressions have more than {MOST_TOKENS_IN_A_POLICY} tokens together"
            )));
        }
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES);
            let work = move || Checker::run(self, source, wanted, allowed);
            let running = thread.spawn_scoped(scope, work).map_err(|error| {
                Uncompilable::whole(format!("the parser could not be started: {error}"))
            })?;
            let outcome = running.join();
            outcome.unwrap_or_else(|_| Err(Uncompilable::whole("the parser failed")))
        })
    }
}
