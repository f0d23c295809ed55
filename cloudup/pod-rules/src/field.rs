//! Where in an object a fault is: as the API server names the place, and as it is written.

/// Lives on the stack, so that a sound object costs no text.
#[derive(Clone, Copy)]
pub struct Path<'a> {
    parent: Option<&'a Path<'a>>,
    /// One field, or several with dots between them.
    fields: &'a str,
    index: Option<usize>,
    key: Option<&'a str>,
    is_named: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    Key(String),
    Index(usize),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Fault {
    /// As the API server names it.
    pub field: String,
    pub message: String,
    /// The way from the object's root. Its end may be something that was never written.
    pub steps: Vec<Step>,
}

impl<'a> Path<'a> {
    pub const ROOT: Path<'static> = Path { parent: None, fields: "", index: None, key: None, is_named: true };

    pub fn child(&'a self, fields: &'a str) -> Self {
        Self { parent: Some(self), fields, ..Path::ROOT }
    }

    pub fn index(self, index: usize) -> Self {
        Self { index: Some(index), ..self }
    }

    pub fn key(self, key: &'a str) -> Self {
        Self { key: Some(key), ..self }
    }

    /// A step that the API server leaves out of its name for the place.
    pub(crate) fn unnamed(self) -> Self {
        Self { is_named: false, ..self }
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault {
        let mut fault = Fault { field: String::new(), message: message.into(), steps: Vec::new() };
        self.write(&mut fault);
        fault
    }

    fn write(&self, fault: &mut Fault) {
        self.parent.inspect(|parent| parent.write(fault));
        let fields = self.fields.split('.').filter(|field| !field.is_empty());
        fault.steps.extend(fields.map(|field| Step::Key(field.into())));
        fault.steps.extend(self.index.map(Step::Index));
        fault.steps.extend(self.key.map(|key| Step::Key(key.into())));
        if self.is_named {
            if !fault.field.is_empty() && !self.fields.is_empty() {
                fault.field.push('.');
            }
            fault.field += self.fields;
            fault.field.extend(self.index.map(|index| format!("[{index}]")));
            fault.field.extend(self.key.map(|key| format!("[{key}]")));
        }
    }
}
