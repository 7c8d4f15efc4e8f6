//! Getting the compiler to spell out types that the driver reports by name alone.

use ocl_core as cl;

use super::driver::{Step, Target};
use super::source::Unit;
use crate::signature::Question;
use crate::{Owned, Result};

/// Half of the pointers that every device must accept as parameters.
const PER_KERNEL: usize = 64;

/// One spelling for each question, empty where there is no answer. `target` has one device.
///
/// `whole` says that the unit can be built without others.
pub(super) fn ask(
    target: &Target,
    unit: &Unit,
    whole: bool,
    questions: &[Question],
) -> Result<Vec<String>> {
    let source = format!("{}{}", unit.text, Question::preamble(questions));
    let options = format!("{} -w -cl-opt-disable", unit.options);
    let mut probe = Probe { target, source, options, questions, answers: Vec::new() };
    probe.answers.resize(questions.len(), String::new());
    if whole {
        probe.through_parameters()?;
    }
    // A compiler stops after some number of errors, so the rest may need another round.
    while probe.through_errors()? {}
    Ok(probe.answers)
}

struct Probe<'a> {
    target: &'a Target,
    source: String,
    options: String,
    questions: &'a [Question],
    answers: Vec<String>,
}

impl Probe<'_> {
    /// Declares kernels whose parameters have the types, and reads their argument info. This comes
    /// first because the build succeeds, and some drivers print a count of errors to the terminal.
    fn through_parameters(&mut self) -> Result<()> {
        let mut layouts = self.unanswered();
        layouts.retain(|&index| matches!(self.questions[index], Question::Layout(_)));
        if layouts.is_empty() {
            return Ok(());
        }
        let mut kernels = String::new();
        for (number, chunk) in layouts.chunks(PER_KERNEL).enumerate() {
            let declare =
                |&index: &usize| self.questions[index].declare(&format!("(*ocl_{index})"));
            let params = chunk.iter().map(declare).collect::<Vec<_>>().join(", __global ");
            kernels += &format!("__kernel void ocl_types_{number}(__global {params}) {{}}\n");
        }
        let program = match self.build(&kernels) {
            Err(cl::Error::Build { .. }) => return Ok(()),
            program => program?,
        };
        for (number, chunk) in layouts.chunks(PER_KERNEL).enumerate() {
            let name = format!("ocl_types_{number}");
            // SAFETY: the program is live, and the new kernel's one reference is ours.
            let kernel = unsafe {
                Owned::adopt(&self.target.context, cl::create_kernel(program.get(), &name)?)
            };
            for (param, &index) in (0..).zip(chunk) {
                // SAFETY: the kernel is live.
                let spelling =
                    unsafe { cl::get_info((kernel.get(), param), cl::info::kernel_arg::TYPE_NAME) };
                match spelling {
                    Err(e) if e.code() == Some(cl::ErrorCode::KERNEL_ARG_INFO_NOT_AVAILABLE) => {}
                    spelling => self.record(index, &spelling?),
                }
            }
        }
        Ok(())
    }

    /// Gives one name two types, and reads both from the error. Returns whether that taught anything.
    fn through_errors(&mut self) -> Result<bool> {
        let open = self.unanswered();
        if open.is_empty() {
            return Ok(false);
        }
        let clash = |&index: &usize| {
            let second = self.questions[index].declare(&format!("ocl_{index}"));
            format!("typedef struct ocl_question_{index} ocl_{index}; typedef {second};\n")
        };
        let log = match self.build(&open.iter().map(clash).collect::<String>()) {
            Err(cl::Error::Build { log, .. }) => log,
            other => return Ok(other.map(|_| false)?),
        };
        for (index, spelling) in log.lines().filter_map(read_clash) {
            self.record(index, spelling);
        }
        Ok(self.unanswered().len() < open.len())
    }

    fn build(&self, declarations: &str) -> cl::Result<Owned<cl::Program>> {
        let program = self.target.create_from_text(&(self.source.clone() + declarations))?;
        self.target.run(Step::Build(program), &self.options)
    }

    fn record(&mut self, index: usize, spelling: &str) {
        if self.questions.get(index).is_some_and(|question| question.is_answered_by(spelling)) {
            self.answers[index] = spelling.into();
        }
    }

    fn unanswered(&self) -> Vec<usize> {
        (0..self.answers.len()).filter(|&index| self.answers[index].is_empty()).collect()
    }
}

/// Reads `... ('T' (aka 'float') vs 'struct ocl_question_3')` as 3 and `float`.
fn read_clash(line: &str) -> Option<(usize, &str)> {
    let (first, second) = line.split_once(" vs '")?;
    let index = second.split_once("ocl_question_")?.1.split('\'').next()?.parse().ok()?;
    Some((index, first.rsplit('\'').nth(1)?))
}
