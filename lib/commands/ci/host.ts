/** A pull request, or a merge request. */
export interface ChangeRequest {
  readonly number: number;
  readonly url: string;
}

export interface RequestText {
  readonly title: string;
  readonly body: string;
}

export interface Mergeability {
  /** The commit that the host takes for the request's last. It can lag behind a push. */
  readonly sha: string;
  /** `outdated`: it has conflicts, or the host wants it rebased. `known` says nothing about reviews and checks. */
  readonly state: 'checking' | 'outdated' | 'known';
}

export type Merged = { readonly ok: true } | { readonly ok: false; readonly reason: string };

export interface CommitCheck {
  readonly name: string;
  readonly state: 'pending' | 'success' | 'failure';
  readonly description: string;
}

/** What a job knows from the variables of its CI, with no token. Each throws a CliError in the wrong kind of job. */
export interface CiJob {
  readonly kind: 'github' | 'gitlab';
  /** The request under review, and the commit that it is to be compared with. */
  reviewed(): { readonly number: number; readonly base: string; readonly isFromFork: boolean };
  /** The branch that the job runs on. */
  branch(): string;
  /** Absent if the job has no token to comment with. */
  commenter(): Pick<Host, 'comment'> | undefined;
  host(): Host;
}

/** The API of GitHub or GitLab, for one repository. */
export interface Host {
  /** How Git reaches the repository, and signs in. */
  readonly remote: { readonly url: string; readonly user: string; readonly token: string };
  readonly author: { readonly name: string; readonly email: string };
  /** Replaces our own comment that starts with `marker`, or adds one. `body` starts with it too. */
  comment(number: number, marker: string, body: string): Promise<void>;
  /** The open request from a branch of this repository, and not of a fork. */
  find(branch: string, target: string): Promise<ChangeRequest | undefined>;
  open(branch: string, target: string, text: RequestText): Promise<ChangeRequest>;
  edit(request: ChangeRequest, text: RequestText): Promise<void>;
  close(request: ChangeRequest): Promise<void>;
  setStatus(sha: string, status: CommitCheck): Promise<void>;
  mergeabilityOf(request: ChangeRequest): Promise<Mergeability>;
  /** Merges only if `sha` is still the request's last commit. */
  merge(request: ChangeRequest, sha: string): Promise<Merged>;
}
