"""What analyses share: features, splits, verdicts, neighbours, trees and cores."""
