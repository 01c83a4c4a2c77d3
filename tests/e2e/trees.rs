//! Boosted trees and forests.
