// SPDX-License-Identifier: Apache-2.0
// What eeg-view sends, for the type checker. The page does not load this file.

/**
 * @typedef {{from: number, to: number}} Span
 * @typedef {{kind: string, text: string}} Lack
 * @typedef {{function: string, module: string, file: string, line: number, system?: boolean}} Frame
 * @typedef {{thread: number, ts: number, dur: number}} Episode
 *
 * @typedef {object} Host
 * @property {string} name
 * @property {string} aligned_by
 * @property {number} offset_ns
 * @property {number} conflict_ns
 * @property {number | null} error_bound_ns
 *
 * @typedef {object} Process
 * @property {number} id
 * @property {number} host_id
 * @property {string} host
 * @property {number} pid
 * @property {string} name
 * @property {string} program
 * @property {number} folded
 * @property {number} lost
 * @property {Record<string, string>} tags
 * @property {(Span & {why: string})[]} gaps
 *
 * @typedef {object} Thread Or a device's queue.
 * @property {number} id
 * @property {number} process
 * @property {string} name
 * @property {number} [tid]
 * @property {number} [queue]
 * @property {number} from
 * @property {number} to
 * @property {number} lanes
 * @property {number} tall_lanes
 * @property {boolean} [switches]
 * @property {boolean} [spans]
 * @property {number} [samples] See charts.h.
 * @property {number} [sample_ns]
 * @property {number} [depth]
 *
 * @typedef {object} Outline
 * @property {string} title
 * @property {number} from
 * @property {number} to
 * @property {number} events
 * @property {string[]} activities
 * @property {number[]} cpus By the id of the host.
 * @property {Host[]} hosts
 * @property {Process[]} processes
 * @property {Thread[]} threads
 * @property {Lack[]} lacks
 *
 * @typedef {object} Arrow A link; or a delay, which has `since` and no events.
 * @property {string} type
 * @property {number} from
 * @property {number} to
 * @property {number} from_thread
 * @property {number} to_thread
 * @property {number} ts
 * @property {number} dur
 * @property {number} since
 *
 * @typedef {{lane: number, events: number[], cells: number[]}} Lane See lane.h.
 *
 * @typedef {object} Tile
 * @property {number} from
 * @property {number} to
 * @property {number} column_ns
 * @property {number} blur_ns
 * @property {Record<string, Lane[]>} rows
 * @property {Record<number, {name: string, caller: string}>} sites
 * @property {Record<number, number[]>} samples See samples.h.
 * @property {Record<number, number[]>} stacks
 * @property {Record<number, Frame[]>} places
 * @property {Arrow[] | null} arrows
 * @property {Arrow[]} delays
 *
 * @typedef {object} TileQuery
 * @property {number} from
 * @property {number} column_ns
 * @property {number} columns
 * @property {string} rows
 * @property {number} effort
 * @property {Span | null} range Whose critical path is wanted.
 *
 * @typedef {object} Cause
 * @property {number} ns
 * @property {number} activity
 * @property {string} who
 * @property {string} text
 * @property {Frame[]} stack
 * @property {Episode} example
 *
 * @typedef {{name: string, count: number, folded: number, total_ns: number,
 *   p50_ns: number, p99_ns: number}} CallTotal
 * @typedef {{ns: number, frames: string[]}} Flame
 *
 * @typedef {Episode & {id: number, depth: number, name: string, service: string, link: string, failed: boolean,
 *   behind: string, queued_ns: number, tags: Record<string, string>}} RequestRow
 * @typedef {{rows: RequestRow[], size: number, legs: (Episode & {request: number, part: string})[]}} Tree
 * @typedef {{service: string, leads: boolean, count: number, p50_ns: number, p99_ns: number, trees: Tree[]}} Plot
 *
 * @typedef {object} Study
 * @property {{text: string, example: Episode}[]} findings
 * @property {{number: number, example: Episode, parts: number[]}[]} steps Slowest first.
 * @property {Episode} [typical] Of the steady steps, if the trace is about those.
 * @property {Span & {threads: number[]}} [focus] Their time, and the threads that matter in them.
 * @property {number} step_count
 * @property {number} step_p50_ns
 * @property {Tree[]} trees Slowest first.
 * @property {number} tree_count
 * @property {Plot} [plot]
 * @property {boolean} is_request The path is an average request's.
 * @property {number} path_ns
 * @property {number} grain_ns
 * @property {number} cause_count
 * @property {Cause[]} causes
 * @property {{who: string, calls: CallTotal[]}[]} processes
 * @property {Flame[]} flames
 * @property {Lack[]} lacks
 * @property {Lack[]} uncertainty
 *
 * @typedef {Study | {progress: number, findings?: Study["findings"]} | {failure: string}} StudyReply
 *
 * @typedef {object} TraceEvent With eeg-dump's other fields.
 * @property {number} id
 * @property {string} kind
 * @property {string} name
 * @property {number} ts
 * @property {number} dur
 * @property {number} row Its thread's id.
 * @property {number} site
 * @property {Frame[]} stack
 * @property {Arrow[]} links
 *
 * @typedef {{text: string, backwards: number, ts: number, id: number}} Search
 * @typedef {{sites: number[], id: number, skip?: number}} Found
 *
 * @typedef {object} Source The server, or the data in a saved page.
 * @property {() => Promise<Outline>} outline
 * @property {(range: Span | null) => Promise<StudyReply>} study
 * @property {(query: TileQuery) => Promise<Tile>} tile
 * @property {(id: number) => Promise<TraceEvent | null>} event
 * @property {(id: number) => Promise<Arrow | null>} cause
 * @property {(search: Search) => Promise<Found>} search
 *
 * @typedef {object} Row
 * @property {string} key As tile.h names it.
 * @property {"host" | "cpu" | "process" | "others" | "thread"} type
 * @property {Row | null} parent
 * @property {Row[]} children
 * @property {Host} host
 * @property {Process} [process]
 * @property {Thread} [thread]
 * @property {Span} life
 * @property {boolean} opensByDefault
 * @property {boolean} [isIdle] A process with no part in the steps. Of a thread, its flame chart.
 * @property {number} top
 * @property {number} height
 */
