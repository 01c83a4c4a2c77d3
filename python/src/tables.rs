//! Tables to and from pyarrow, with no copy.

use arrow_pyarrow::{IntoPyArrow, PyArrowType, Table};
use pyo3::prelude::*;
use quantdag::Engine;
use quantdag::arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};

/// The rows of each node that reads from memory.
#[derive(FromPyObject)]
pub struct Data(Vec<(String, Rows)>);

#[derive(FromPyObject)]
enum Rows {
    Whole(PyArrowType<Table>),
    BySymbol(Vec<(String, PyArrowType<Table>)>),
}

impl Data {
    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|(name, _)| name.clone()).collect()
    }

    pub fn add_to(self, engine: &mut Engine) -> quantdag::Result<()> {
        self.0.into_iter().try_for_each(|(name, rows)| match rows {
            Rows::Whole(table) => engine.add_table(&name, batches(table)),
            Rows::BySymbol(tables) => {
                let tables = tables.into_iter();
                engine.add_tables_by_symbol(&name, tables.map(|(symbol, t)| (symbol, batches(t))))
            }
        })
    }
}

/// A table with no rows still has its columns.
fn batches(table: PyArrowType<Table>) -> Vec<RecordBatch> {
    let (mut batches, schema) = table.0.into_inner();
    batches.retain(|batch| batch.num_rows() > 0);
    if batches.is_empty() {
        batches.push(RecordBatch::new_empty(schema));
    }
    batches
}

/// At least one batch, which becomes a `pyarrow.Table`.
#[derive(Clone)]
pub struct Batches(pub Vec<RecordBatch>);

impl<'py> IntoPyObject<'py> for Batches {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let schema = self.0[0].schema();
        let stream = RecordBatchIterator::new(self.0.into_iter().map(Ok), schema);
        let stream: Box<dyn RecordBatchReader + Send> = Box::new(stream);
        stream.into_pyarrow(py)?.call_method0("read_all")
    }
}
