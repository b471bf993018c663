//! Charging an evaluation to its share of the review's budget.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::failure::Fallible;
use super::library::Pattern;
use crate::json::Text;
use crate::model::budget::{Allowance, Limit};

/// Reading this many bytes of text takes about as long as one step.
const BYTES_PER_STEP: usize = 16;

pub struct Meter<'a> {
    pub allowance: &'a Allowance,
    /// Each pattern is compiled and paid for once.
    patterns: RefCell<BTreeMap<Text, Arc<Pattern>>>,
}

impl<'a> Meter<'a> {
    pub fn new(allowance: &'a Allowance) -> Self {
        Meter {
            allowance,
            patterns: RefCell::default(),
        }
    }

    #[inline]
    pub fn work(&self, steps: usize) -> Fallible<()> {
        Ok(self.allowance.charge(Limit::Steps, steps)?)
    }

    /// Charges for reading text.
    pub fn scan(&self, bytes: usize) -> Fallible<()> {
        self.work(bytes / BYTES_PER_STEP)
    }

    pub fn allocate(&self, bytes: usize) -> Fallible<()> {
        Ok(self.allowance.charge(Limit::Memory, bytes)?)
    }

    pub fn pattern(&self, source: &Text) -> Fallible<Arc<Pattern>> {
        if let Some(pattern) = self.patterns.borrow().get(source) {
            return Ok(pattern.clone());
        }
        let pattern = Arc::new(Pattern::compile(source, self)?);
        let mut patterns = self.patterns.borrow_mut();
        patterns.insert(source.clone(), pattern.clone());
        Ok(pattern)
    }
}
