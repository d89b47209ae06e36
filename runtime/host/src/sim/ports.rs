//! Host ports: the routes that cross the layout's edge.

use std::any::type_name;
use std::borrow::Cow;

use tungsten_compile::image::Shape;
use tungsten_compile::program::Program;
use tungsten_findings::{count, it_has, transfers};
use tungsten_ir::Diagnostic;
use tungsten_ir::fabric::Color;
use tungsten_ir::kernel::{Direction, Scalar};
use tungsten_sim::state::HostPort;
use tungsten_sim::{Kind, Wavelet};

use super::{Axis, Sim, refusal};
use crate::data::{Data, size};
use crate::element::{Misfit, bits_of};
use crate::{Element, Result};

/// A [`HostPort`], or a string that selects some.
///
/// The string is a color's name or number, for all its ports, row by row. `color@x,y` narrows that to
/// one PE, and `color@x,yL` to one side of it.
pub trait AsPort {
    /// The selection as a string.
    fn port_name(&self) -> Cow<'_, str>;
}

impl AsPort for &str {
    fn port_name(&self) -> Cow<'_, str> {
        (*self).into()
    }
}

impl AsPort for HostPort {
    fn port_name(&self) -> Cow<'_, str> {
        format!("{}@{}", self.color.0, place(*self)).into()
    }
}

fn place(port: HostPort) -> String {
    format!("{},{}{}", port.at.x, port.at.y, port.side.letter())
}

fn color_name(program: &Program, color: Color) -> String {
    program.color_name(color).map_or_else(|| color.0.to_string(), String::from)
}

impl Sim {
    /// The ports that `name` selects, among those that lead in or out. See [`AsPort`].
    pub fn ports(&self, direction: Direction, name: &str) -> Result<Vec<HostPort>> {
        let (all, kind) = match direction {
            Direction::In => (self.simulator.input_ports(), "input"),
            Direction::Out => (self.simulator.output_ports(), "output"),
        };
        let (color, at) = name.split_once('@').map_or((name, None), |(color, at)| (color, Some(at)));
        let is_meant = |one: &Color| color_name(self.program(), *one) == color || color.parse() == Ok(one.0);
        let colors: tungsten_ir::fabric::Colors = Color::all().filter(is_meant).collect();
        let is_there = |port: &HostPort| {
            at.is_none_or(|at| place(*port) == at || place(*port).trim_end_matches(char::is_alphabetic) == at)
        };
        let ports: Vec<HostPort> =
            all.iter().copied().filter(|port| colors.contains(port.color) && is_there(port)).collect();
        if !ports.is_empty() {
            return Ok(ports);
        }
        let none = || "a port is a route that crosses the layout's edge, such as `[L>C]` in column 0".into();
        let help = it_has(all.iter().map(|&port| self.port_name(port))).unwrap_or_else(none);
        Err(refusal(format!("the layout has no {kind} port `{name}`")).help(help).into())
    }

    /// The type that kernels receive or send on the color of `port`, if they all use one.
    pub fn port_type(&self, direction: Direction, port: HostPort) -> Option<Scalar> {
        let mut types = self.program().images.values().flat_map(|image| {
            let all = transfers(image).filter(move |one| one.direction == direction);
            all.filter(move |one| one.color(image) == Some(port.color)).filter_map(|one| one.ty)
        });
        let first = types.next().filter(|&ty| ty != Scalar::Wv)?;
        types.all(|ty| ty == first).then_some(first)
    }

    /// Queues values at an input port, where they enter as the route has room. Several ports get equal
    /// shares, in order. Two 16-bit values share a wavelet.
    pub fn feed<T: Element>(&mut self, port: impl AsPort, values: &[T]) -> Result<()> {
        let ty = scalar::<T>()?;
        let mut bytes = vec![0; values.len() * size(ty)];
        T::encode_all(values, &Shape::Scalar(ty), &mut bytes).map_err(|Misfit(cause)| refusal(cause))?;
        self.feed_shares(&port.port_name(), &bytes, size(ty), |share| wavelets(ty, share))
    }

    /// As [`feed`](Self::feed), for data of any type.
    pub fn feed_data(&mut self, port: impl AsPort, data: &Data) -> Result<()> {
        self.feed_shares(&port.port_name(), data.bytes(), size(data.ty()), |share| wavelets(data.ty(), share))
    }

    /// As [`feed`](Self::feed), for whole wavelets, control wavelets among them.
    pub fn feed_wavelets(&mut self, port: impl AsPort, wavelets: &[Wavelet]) -> Result<()> {
        self.feed_shares(&port.port_name(), wavelets, 1, <[Wavelet]>::to_vec)
    }

    /// Deals `items`, of which each value takes `size`, to the ports called `name`.
    fn feed_shares<T>(
        &mut self,
        name: &str,
        items: &[T],
        size: usize,
        pack: impl Fn(&[T]) -> Vec<Wavelet>,
    ) -> Result<()> {
        let (ports, values) = (self.ports(Direction::In, name)?, items.len() / size);
        if !values.is_multiple_of(ports.len()) {
            let values = count(values as u64, "value");
            let message = format!("the {} ports of `{name}` cannot share {values} evenly", ports.len());
            return Err(refusal(message).help("feed each by its own name, as in `color@x,y`").into());
        }
        for (&port, share) in ports.iter().zip(items.chunks((items.len() / ports.len()).max(1))) {
            let wavelets = pack(share);
            self.simulator.feed(port, &wavelets).map_err(|_| vanished(name))?;
            self.input.fed.push((port, wavelets));
        }
        Ok(())
    }

    /// Takes the values that have left by an output port, one port after another if there are several.
    ///
    /// Control wavelets hold no values, and stay for [`collect_control`](Self::collect_control). After an error
    /// nothing has been taken.
    pub fn collect<T: Element>(&mut self, port: impl AsPort) -> Result<Vec<T>> {
        let (name, ty, mut values) = (port.port_name(), scalar::<T>()?, Vec::new());
        let ports = self.fetch(&name)?;
        for bytes in self.value_bytes(&name, &ports, ty)? {
            T::decode_all(&Shape::Scalar(ty), &bytes, &mut values);
        }
        self.forget_values(&ports);
        Ok(values)
    }

    /// As [`collect`](Self::collect), as an array indexed `[port, n]`, so all must have given as many.
    pub fn collect_data(&mut self, port: impl AsPort, ty: Scalar) -> Result<Data> {
        let (name, size) = (port.port_name(), size(ty));
        let ports = self.fetch(&name)?;
        let shares = self.value_bytes(&name, &ports, ty)?;
        if let Some(other) = shares.iter().find(|share| share.len() != shares[0].len()) {
            let (first, other) = (shares[0].len() / size, other.len() / size);
            let message =
                format!("the ports of `{name}` gave different numbers of values: {first} and {other}");
            return Err(refusal(message).help("collect each by its own name, as in `color@x,y`").into());
        }
        self.forget_values(&ports);
        let axes = [("port", shares.len()), ("n", shares[0].len() / size)];
        let axes = axes.map(|(name, len)| Axis { name: name.into(), len });
        Ok(Data::new(ty, axes.into(), shares.concat()).expect("the shares are whole and equal"))
    }

    /// Takes the words of the control wavelets that have left by an output port, and leaves the values.
    pub fn collect_control(&mut self, port: impl AsPort) -> Result<Vec<u32>> {
        let mut words = Vec::new();
        for port in self.fetch(&port.port_name())? {
            let wavelets = self.uncollected.entry(port).or_default();
            words.extend(wavelets.extract_if(.., |(_, one)| is_control(one)).map(|(_, one)| one.data));
        }
        Ok(words)
    }

    /// Takes the wavelets of every kind that have left by an output port, in order, each with its cycle.
    pub fn collect_wavelets(&mut self, port: impl AsPort) -> Result<Vec<(u64, Wavelet)>> {
        let ports = self.fetch(&port.port_name())?;
        Ok(ports.iter().filter_map(|port| self.uncollected.remove(port)).flatten().collect())
    }

    /// The name of one port, as in `sink@0,1R`.
    pub fn port_name(&self, port: HostPort) -> String {
        format!("{}@{}", color_name(self.program(), port.color), place(port))
    }

    /// Moves what has left by the ports called `name` from the simulator to `uncollected`, and lists them.
    fn fetch(&mut self, name: &str) -> Result<Vec<HostPort>> {
        let ports = self.ports(Direction::Out, name)?;
        for &port in &ports {
            let wavelets = self.simulator.collect(port).map_err(|_| vanished(name))?;
            self.uncollected.entry(port).or_default().extend(wavelets);
        }
        Ok(ports)
    }

    /// For each of the fetched `ports`, the bytes of its values.
    fn value_bytes(&self, name: &str, ports: &[HostPort], ty: Scalar) -> Result<Vec<Vec<u8>>> {
        let shares = ports.iter().map(|port| {
            let wavelets = &self.uncollected[port];
            let mut bytes = Vec::with_capacity(4 * wavelets.len());
            for (_, Wavelet { data, kind }) in wavelets.iter().filter(|(_, one)| !is_control(one)) {
                bytes.extend_from_slice(&data.to_le_bytes()[..if *kind == Kind::Half { 2 } else { 4 }]);
            }
            if bytes.len().is_multiple_of(size(ty)) {
                return Ok(bytes);
            }
            let halves = count(bytes.len() as u64 / 2, "16-bit value");
            Err(refusal(format!("`{name}` gave {halves}, which do not make whole `{ty}` values")).into())
        });
        shares.collect()
    }

    fn forget_values(&mut self, ports: &[HostPort]) {
        for &port in ports {
            let wavelets = self.uncollected.entry(port).or_default();
            wavelets.retain(|(_, one)| is_control(one));
            wavelets.shrink_to_fit();
        }
    }
}

fn is_control(wavelet: &Wavelet) -> bool {
    matches!(wavelet.kind, Kind::Control | Kind::Flip)
}

fn vanished(name: &str) -> Diagnostic {
    refusal(format!("`{name}` is no longer a port"))
}

fn scalar<T: Element>() -> Result<Scalar> {
    let scalars = [Scalar::Xp, Scalar::U16, Scalar::Wv, Scalar::U64, Scalar::Hp, Scalar::Sp];
    let found = scalars.into_iter().find(|&ty| T::fits(&Shape::Scalar(ty)));
    Ok(found.ok_or_else(|| refusal(format!("a port carries numbers, not `{}`", type_name::<T>())))?)
}

fn wavelets(ty: Scalar, bytes: &[u8]) -> Vec<Wavelet> {
    let whole = match ty {
        Scalar::Sp => Kind::Float,
        _ if ty.words() == 1 => Kind::Pair,
        _ => Kind::Raw,
    };
    let wavelet = |bytes: &[u8]| Wavelet {
        data: bits_of(bytes) as u32,
        kind: if bytes.len() == 2 { Kind::Half } else { whole },
    };
    bytes.chunks(4).map(wavelet).collect()
}
