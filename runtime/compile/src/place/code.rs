//! Lowers each kernel once for each distinct set of bindings.

use std::collections::HashMap;

use tungsten_ir::fabric::Color;
use tungsten_ir::kernel::Kernel;
use tungsten_ir::layout::{Binding, Bound, Name, Node, Number, RegionOp};
use tungsten_ir::{Code, Diagnostic, Table};

use super::bindings::find_kernel;
use super::classes::Context;
use super::numbers::CopyScope;
use super::{Errors, Fallible, MAX_IMAGES, Placed};
use crate::image::Image;
use crate::lower::{Bindings, SocketBinding, Tasks, lower};
use crate::program::ImageId;

/// A kernel's name, the bits of its parameters (and whether each is a float), and its sockets' colors.
type Key<'a> = (&'a str, Vec<Option<(u64, bool)>>, Vec<Option<Color>>);

#[derive(Default)]
pub(super) struct Images<'a> {
    wanted: Table<ImageId, (&'a Kernel, Bindings)>,
    known: HashMap<Key<'a>, ImageId>,
}

impl<'a> Images<'a> {
    /// The image that the `code` at `node` will have on a PE with these `indices` and `connected` sockets.
    pub fn request(
        &mut self,
        context: &Context<'a>,
        node: &Node<RegionOp>,
        (kernel, given): (&Name, &[Binding]),
        connected: &[(Name, Color)],
        indices: &CopyScope<'_>,
    ) -> Fallible<ImageId> {
        let kernel = find_kernel(kernel, context.kernels)?;
        let bound = |name: &Name| given.iter().find(|binding| binding.name.text == name.text);
        let params = kernel.params.values().map(|param| match bound(&param.name) {
            Some(Binding { name, value: Bound::Number(number) }) => {
                let span = name.span.to(&context.layout.numbers[*number].span);
                let span = if span.text().contains('\n') { name.span.clone() } else { span };
                Ok(Some((context.numbers.in_copy(*number, indices)?, span)))
            }
            _ => Ok(None),
        });
        let sockets = kernel.sockets.values().map(|socket| {
            let (name, color, message_passing) = match bound(&socket.name) {
                _ if socket.is_argument => return None,
                Some(Binding { name, value: Bound::Color(color) }) => {
                    let color = context.allocation.color(*color);
                    (name, color, context.allocation.passes_messages(color))
                }
                _ => connected
                    .iter()
                    .find(|it| it.0.text == socket.name.text)
                    .map(|(name, color)| (name, *color, false))?,
            };
            Some(SocketBinding { color, message_passing, span: name.span.clone() })
        });
        let params = params.collect::<Fallible<_>>()?;
        let bindings = Bindings { span: node.span.clone(), params, sockets: sockets.collect() };

        let bits = |value: Number| match value {
            Number::Int(value) => (value as u64, false),
            Number::Float(value) => (value.to_bits(), true),
        };
        let key = (
            kernel.name.text.as_str(),
            bindings.params.values().map(|param| param.as_ref().map(|&(value, _)| bits(value))).collect(),
            bindings.sockets.values().map(|socket| socket.as_ref().map(|socket| socket.color)).collect(),
        );
        let image = *self.known.entry(key).or_insert_with(|| self.wanted.push((kernel, bindings)));
        if self.wanted.len() > MAX_IMAGES {
            let message = format!("the layout places kernels with more than {MAX_IMAGES} different bindings");
            let help = "a kernel can read its row and column from the registers at 0x7c45 and 0x7c46";
            return Err(node.error(Code::Limit, message).help(help));
        }
        Ok(image)
    }

    /// The name of the kernel of `image`.
    pub fn kernel(&self, image: ImageId) -> &str {
        &self.wanted[image].0.name.text
    }

    pub fn bindings(&self) -> Table<ImageId, Bindings> {
        self.wanted.values().map(|(_, bindings)| bindings.clone()).collect()
    }

    pub fn lower(
        self,
        context: &Context<'_>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Placed<Table<ImageId, Image>> {
        let is_placed =
            |kernel: &&Kernel| self.wanted.values().any(|(placed, _)| std::ptr::eq(*placed, *kernel));
        let tasks = Tasks::new(context.kernels.iter().copied().filter(is_placed))?;
        let (mut images, mut errors, mut found) = (Table::default(), Errors::default(), Errors::default());
        for (kernel, bindings) in self.wanted.values() {
            match lower(kernel, bindings, &tasks, context.machine) {
                Ok((image, warnings)) => {
                    images.push(image);
                    warnings.into_iter().for_each(|warning| found.report(warning));
                }
                Err(failures) => failures.into_iter().for_each(|error| errors.report(error)),
            }
        }
        warnings.extend(found.0);
        errors.or(images)
    }
}
