//! The parts of the runtimes of C++ and Rust that small programs call.

use crate::interpret::ir::Attributes;
use crate::interpret::machine::{Arguments, Machine};
use crate::interpret::memory::Origin;
use crate::interpret::value::{Step, Stop, Value, sign_extended, unsupported};

impl Machine<'_> {
    /// Returns nothing if the function is not one of these.
    pub(super) fn runtime_function(
        &mut self,
        symbol: &str,
        arguments: &Arguments,
    ) -> Step<Option<Value>> {
        // Newer releases of Rust mangle the names of its allocator.
        let name = symbol.rfind("__rust_").map_or(symbol, |start| &symbol[start..]);
        Ok(Some(match name {
            "_Znwm" | "_Znam" => self.allocate(Origin::Heap, arguments.number(0)?, 16)?.into(),
            "__rust_alloc" => {
                self.allocate(Origin::Heap, arguments.number(0)?, arguments.number(1)?)?.into()
            }
            "__rust_alloc_zeroed" => {
                self.allocate_zeros(arguments.number(0)?, arguments.number(1)?)?
            }
            "__rust_realloc" => {
                self.reallocate(arguments.pointer(0)?, arguments.number(3)?, arguments.number(2)?)?
            }
            "_ZdlPv" | "_ZdaPv" | "_ZdlPvm" | "_ZdaPvm" | "__rust_dealloc" => {
                self.release(arguments.pointer(0)?).map(|()| Value::Void)?
            }
            "__cxa_guard_acquire" => (self.read_bytes(arguments.pointer(0)?, 1)? == [0]).into(),
            "__cxa_guard_release" => {
                self.write_bytes(arguments.pointer(0)?, &[1]).map(|()| Value::Void)?
            }
            "_ZNSt8ios_base4InitC1Ev"
            | "_ZNSt8ios_base4InitD1Ev"
            | "__rust_no_alloc_shim_is_unstable_v2" => Value::Void,
            "__cxa_allocate_exception" | "__cxa_throw" => {
                return Err(Box::new(Stop::Unwinds("an exception".to_owned())));
            }
            _ if name.contains("4core9panicking") => {
                return Err(Box::new(Stop::Unwinds("a panic".to_owned())));
            }
            _ if name.contains("3std2rt19lang_start_internal") => self.start_rust(arguments)?,
            _ => return self.stream_function(name, arguments),
        }))
    }

    /// The first two arguments are a `&dyn Fn() -> i32`, whose `call` is the sixth word of its table.
    fn start_rust(&mut self, arguments: &Arguments) -> Step {
        let (pointer, table) = (&self.module.pointer, arguments.pointer(1)?);
        let call =
            self.load(&table.plus(5 * pointer.size).into(), pointer, &Attributes::default())?;
        self.call_back(call.pointer("Rust's entry point")?, vec![arguments.get(0)?.clone()])
    }

    /// These are the operators `<<` of libstdc++, on a stream in its first state.
    fn stream_function(&mut self, name: &str, arguments: &Arguments) -> Step<Option<Value>> {
        let text = match name {
            "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc" => {
                self.read_string(arguments.pointer(1)?, u64::MAX)?
            }
            "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_c" => {
                vec![arguments.number(1)? as u8]
            }
            "_ZSt16__ostream_insertIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_PKS3_l" => {
                self.read_bytes(arguments.pointer(1)?, arguments.number(2)?)?
            }
            _ => match name
                .strip_prefix("_ZNSolsE")
                .or(name.strip_prefix("_ZNSo9_M_insertI").and_then(|rest| rest.get(..1)))
            {
                Some("j" | "m" | "y" | "t" | "b") => arguments.number(1)?.to_string().into_bytes(),
                Some("i" | "l" | "x" | "s") => {
                    sign_extended(arguments.number(1)?, arguments.ty(1)?.width().clamp(1, 64))
                        .to_string()
                        .into_bytes()
                }
                Some(_) => return unsupported(format!("the function `{name}`")),
                None => return Ok(None),
            },
        };
        self.print(&text, Some(arguments.pointer(0)?))?;
        Ok(Some(arguments.get(0)?.clone()))
    }
}
