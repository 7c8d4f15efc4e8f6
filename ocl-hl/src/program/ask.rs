//! Getting the compiler to spell out types that the driver reports by name alone.

use ocl_core as cl;

use super::driver::{Step, Target};
use super::log;
use super::source::Unit;
use crate::context::NVIDIA;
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
    let (pragma, quiet) = match target.context.is_of(NVIDIA)? {
        // It would keep `-w` for every later build of the process.
        true => ("#pragma clang diagnostic ignored \"-Weverything\"\n", ""),
        false => ("", " -w"),
    };
    let source = format!("{pragma}{}{}", unit.text, Question::preamble(questions));
    let options = format!("{}{quiet} -cl-opt-disable", unit.options);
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
        let declare = |(index, question): (usize, &Question)| {
            Some((index, question.declare(&format!("(*ocl_{index})"))?))
        };
        let layouts: Vec<_> = self.questions.iter().enumerate().filter_map(declare).collect();
        if layouts.is_empty() {
            return Ok(());
        }
        let mut kernels = String::new();
        for (number, chunk) in layouts.chunks(PER_KERNEL).enumerate() {
            let params: Vec<_> =
                chunk.iter().map(|(_, param)| format!("__global {param}")).collect();
            kernels += &format!("__kernel void ocl_types_{number}({}) {{}}\n", params.join(", "));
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
            for (param, &(index, _)) in (0..).zip(chunk) {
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

    /// Provokes errors that spell the types. Returns whether that taught anything.
    fn through_errors(&mut self) -> Result<bool> {
        let open = self.unanswered();
        if open.is_empty() {
            return Ok(false);
        }
        // The lines get their true numbers, since not every driver's log heeds `#line`.
        let first = self.source.lines().count() + 2;
        let lines =
            open.iter().map(|&index| self.questions[index].provoke(&format!("ocl_{index}")));
        let lines = format!("#line {first}\n{}\n", lines.collect::<Vec<_>>().join("\n"));
        let raw = match self.build(&lines) {
            Err(cl::Error::Build { log, .. }) => log,
            other => return Ok(other.map(|_| false)?),
        };
        for (line, message) in log::placed_errors(&raw) {
            let Some(&index) = line.checked_sub(first).and_then(|at| open.get(at)) else {
                continue;
            };
            // In `'real' (aka 'float')` the later spelling is the resolved one.
            message.split('\'').skip(1).step_by(2).for_each(|quoted| self.record(index, quoted));
        }
        Ok(self.unanswered().len() < open.len())
    }

    fn build(&self, declarations: &str) -> cl::Result<Owned<cl::Program>> {
        let program = self.target.create_from_text(&(self.source.clone() + declarations))?;
        self.target.run(Step::Build(program), &self.options)
    }

    fn record(&mut self, index: usize, spelling: &str) {
        if self.questions[index].is_answered_by(spelling) {
            self.answers[index] = spelling.into();
        }
    }

    fn unanswered(&self) -> Vec<usize> {
        (0..self.answers.len()).filter(|&index| self.answers[index].is_empty()).collect()
    }
}
