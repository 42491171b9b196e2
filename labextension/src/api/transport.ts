/** Requests reach the market by HTTP from the sidebar, and by a comm from the widget. */

export interface ApiResponse {
  status: number;
  body: any;
}

export interface Progress {
  label: string;
  fraction: number | null;
}

export type MarketEvent =
  | { kind: 'change' }
  /** The view is now about another folder, whose project may differ. */
  | { kind: 'folder' }
  /** A cell has run in the widget's kernel. */
  | { kind: 'cell' }
  | ({ kind: 'job'; id: string; finished: boolean } & Progress);

export interface Transport {
  send(method: string, target: string, body?: object): Promise<ApiResponse>;
  /** Returns a function that ends the subscription. */
  subscribe(listener: (event: MarketEvent) => void): () => void;
}

/** A request that reached nobody fails with this status. */
export const UNREACHABLE = 503;

export class Failure extends Error {
  constructor(
    message: string,
    readonly remedy = '',
    readonly status = 0,
  ) {
    super(message);
  }

  static from(error: unknown): Failure {
    if (error instanceof Failure) return error;
    return new Failure(error instanceof Error ? error.message : String(error));
  }

  get cancelled(): boolean {
    return this.status === 409;
  }
}

/** Returns the body of a response, or throws its error as a `Failure`. */
export function unwrap<T>({ status, body }: ApiResponse): T {
  if (status >= 400) throw new Failure(body.message, body.remedy, status);
  return body;
}
