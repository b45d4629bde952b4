//! Values as the bytes that hold them, and as values of another type.

use num_bigint::BigUint;

use super::types::{Kind, Type};
use super::value::{Line, Value, ones};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Byte {
    Known(u8),
    /// These are the known and the open bits, as in a partial value.
    Partial {
        known: u8,
        open: u8,
        is_undef: bool,
    },
    /// The object keeps the provenance of the pointer that starts here.
    PointerStart(u8),
    PointerRest(u8),
    /// It holds the low bytes of the line at which the poison was made.
    Poison([u8; 3]),
}

impl Byte {
    pub const UNSET: Self = Self::Partial { known: 0, open: 0xff, is_undef: true };

    pub fn known(self) -> Option<u8> {
        match self {
            Self::Known(bits) | Self::PointerStart(bits) | Self::PointerRest(bits) => Some(bits),
            _ => None,
        }
    }
}

/// A pointer loses its provenance.
pub fn encode(scalar: &Value, bytes: &mut [Byte]) {
    match scalar {
        Value::Int(bits) => {
            let all = bits.to_le_bytes().into_iter().chain(std::iter::repeat(0));
            bytes.iter_mut().zip(all).for_each(|(byte, bits)| *byte = Byte::Known(bits));
        }
        Value::Poison(line) => {
            let [low, middle, high, _] = line.to_le_bytes();
            bytes.fill(Byte::Poison([low, middle, high]));
        }
        _ => {
            let (known, open, is_undef) = scalar.split();
            let (known, open) = (known.to_bytes_le(), open.to_bytes_le());
            for (index, byte) in bytes.iter_mut().enumerate() {
                *byte = match [&known, &open].map(|bits| bits.get(index).copied().unwrap_or(0)) {
                    [known, 0] => Byte::Known(known),
                    [known, open] => Byte::Partial { known, open, is_undef },
                };
            }
        }
    }
}

pub fn decode(bytes: &[Byte], width: u32) -> Value {
    if width <= 64 {
        let add = |sum: u64, byte: &Byte| Some(sum << 8 | u64::from(byte.known()?));
        if let Some(bits) =
            bytes.iter().rev().try_fold(0, add).filter(|bits| bits >> (width - 1) <= 1)
        {
            return Value::Int(bits);
        }
    }
    let (mut all_known, mut all_open, mut all_undef) = (Vec::new(), Vec::new(), true);
    for byte in bytes {
        let (known, open) = match *byte {
            Byte::Poison([low, middle, high]) => {
                return Value::Poison(Line::from_le_bytes([low, middle, high, 0]));
            }
            Byte::Partial { known, open, is_undef } => {
                all_undef &= is_undef;
                (known, open)
            }
            _ => (byte.known().unwrap_or(0), 0),
        };
        all_known.push(known);
        all_open.push(open);
    }
    let [known, open] = [all_known, all_open].map(|bytes| BigUint::from_bytes_le(&bytes));
    // Bits beyond the width show that it was stored as another type, and LLVM leaves that open.
    if known.bits() > width.into() {
        return Value::unknown(width);
    }
    Value::partial(known, open & ones(width), all_undef)
}

/// Returns true for a vector whose lanes share bytes.
pub fn is_packed(ty: &Type) -> bool {
    matches!(&ty.kind, Kind::Vector(_, lane) if !lane.bits().is_multiple_of(8))
}

/// Cuts the lanes of `value`, which are `from` bits wide, into `count` lanes of `to` bits.
pub fn recut(value: &Value, from: u32, to: u32, count: usize) -> Vec<Value> {
    let (lanes, from, to) = (value.elements(), from as usize, to as usize);
    let lane = |index: usize| {
        let (start, mut known, mut open, mut is_undef) =
            (index * to, BigUint::ZERO, BigUint::ZERO, true);
        for source in lanes.iter().take((start + to).div_ceil(from)).skip(start / from).rev() {
            if let Value::Poison(_) = source {
                return source.clone();
            }
            let (source_known, source_open, is_source_undef) = source.split();
            (known, open) = (known << from | source_known, open << from | source_open);
            is_undef &= is_source_undef;
        }
        let [known, open] = [known, open].map(|bits| (bits >> (start % from)) & ones(to as u32));
        Value::partial(known, open, is_undef)
    };
    (0..count).map(lane).collect()
}
