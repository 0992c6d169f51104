"""What every acoustic model shares: phones, HMM topologies, decision trees and alignments."""
