//! `order=`: how a file arranges a variable's dimensions.

use tungsten::{Axis, Code, Diagnostic, Result};

use super::map::{WORD, shown};

pub struct Order {
    /// The variable's dimensions.
    axes: Vec<Axis>,
    /// Which of them the file has first, second, and so on.
    permutation: Vec<usize>,
    /// Whether the order named the words of each value.
    pub names_words: bool,
}

impl Order {
    /// Dimensions of size 1 may be left out, and so may the words of a value, which then come last.
    pub fn parse(text: Option<&str>, symbol: &str, axes: Vec<Axis>) -> Result<Order> {
        let wrong = |message: String| {
            Diagnostic::error(Code::HostAccess, message)
                .note(format!("the map has `{symbol} {}`", shown(&axes)))
        };
        let names = text.unwrap_or_default().split(|c: char| c == ',' || c.is_whitespace());
        let names: Vec<&str> = names.filter(|name| !name.is_empty()).collect();
        let mut permutation = Vec::new();
        for &name in &names {
            let called: Vec<usize> = (0..axes.len()).filter(|&index| axes[index].name == name).collect();
            let by_position = ["y", "x"].iter().position(|&usual| usual == name && called.is_empty());
            match called.iter().copied().chain(by_position).find(|index| !permutation.contains(index)) {
                Some(index) => permutation.push(index),
                None if name == WORD && called.is_empty() => {}
                None if called.is_empty() => {
                    return Err(wrong(format!("order: `{symbol}` has no dimension `{name}`")).into());
                }
                None => return Err(wrong(format!("order: `{name}` is named twice")).into()),
            }
        }
        for (index, Axis { name, len }) in axes.iter().enumerate() {
            if !permutation.contains(&index) {
                if !names.is_empty() && *len > 1 && name != WORD {
                    let message = format!("order: the dimension `{name}`, of size {len}, is left out");
                    return Err(wrong(message).into());
                }
                permutation.push(index);
            }
        }
        Ok(Order { names_words: names.contains(&WORD), axes, permutation })
    }

    /// The file's dimensions.
    pub fn axes(&self) -> Vec<Axis> {
        self.permutation.iter().map(|&index| self.axes[index].clone()).collect()
    }

    /// The variable's words as the file has them, or `None` if that is as they are.
    pub fn to_file(&self, words: &[u8]) -> Option<Vec<u8>> {
        transpose(words, &self.axes, &self.permutation)
    }

    /// The reverse of [`to_file`](Self::to_file).
    pub fn to_variable(&self, words: &[u8]) -> Option<Vec<u8>> {
        let mut inverse = vec![0; self.permutation.len()];
        self.permutation.iter().enumerate().for_each(|(position, &index)| inverse[index] = position);
        transpose(words, &self.axes(), &inverse)
    }
}

fn transpose(words: &[u8], axes: &[Axis], permutation: &[usize]) -> Option<Vec<u8>> {
    let stride = |index: usize| 2 * axes[index + 1..].iter().map(|axis| axis.len).product::<usize>();
    let moved = permutation.iter().map(|&index| (axes[index].len, stride(index)));
    let mut loops: Vec<(usize, usize)> = moved.filter(|&(len, _)| len > 1).collect();
    // Inner dimensions that keep their places are copied as one run.
    let mut run = 2;
    while let Some((len, _)) = loops.pop_if(|&mut (_, stride)| stride == run) {
        run *= len;
    }
    let (count, step) = loops.pop().filter(|_| !words.is_empty())?;
    let mut result = Vec::with_capacity(words.len());
    for mut outer in 0..words.len() / (run * count) {
        let mut start = 0;
        for (len, stride) in loops.iter().rev() {
            start += outer % len * stride;
            outer /= len;
        }
        (0..count).for_each(|index| result.extend_from_slice(&words[start + index * step..][..run]));
    }
    Some(result)
}
