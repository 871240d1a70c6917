// Package window draws a model with Dear ImGui.
//
// ImGui reads most strings as printf formats or as labels that end at "##".
// So whatever comes from the server goes through text, and widgets get constant labels.
package window

import (
	"fmt"
	"time"

	"github.com/AllenDang/cimgui-go/backend"
	"github.com/AllenDang/cimgui-go/backend/glfwbackend"
	"github.com/AllenDang/cimgui-go/imgui"

	"dag_engine/desktop/model"
	"dag_engine/internal/client"
)

const (
	width, height = 1280, 800
	frameTime     = time.Second / 60
	// settleFrames is how long ImGui takes to finish a layout or to act on input.
	settleFrames = 3
)

// The panels' titles.
const (
	dagsTitle = "DAGs"
	dagTitle  = "DAG Detail"
	runTitle  = "Run Detail"
	liveTitle = "Live (WS)"
)

// Window is the client's one window. It belongs to the thread that opened it.
type Window struct {
	backend *glfwbackend.GLFWBackend
	model   *model.Model
	mono    *imgui.Font
	clipper *imgui.ListClipper
	docked  bool
	filter  string
	steps   stepsView

	frameBegan time.Time
	// owed counts the frames to draw before sleeping, and nap is the longest sleep.
	owed int
	nap  time.Duration

	// onText and onFrame let a test read the screen.
	onText  func(string)
	onFrame func()
}

// Open shows a window, and starts to follow a server.
func Open(server *client.Client) (w *Window, err error) {
	defer func() { // The back end has no other way to fail.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v; the client needs a display (DISPLAY) with OpenGL 3", cause)
		}
	}()
	w = &Window{backend: glfwbackend.NewGLFWBackend(), owed: settleFrames, onText: func(string) {}, onFrame: func() {}}
	if _, err := backend.CreateBackend(w.backend); err != nil {
		return nil, err
	}
	w.backend.SetAfterCreateContextHook(func() {})
	w.backend.CreateWindow("dag_engine", width, height)
	w.backend.SetWindowSizeLimits(width/2, height/2, -1, -1)
	io := imgui.CurrentIO()
	io.SetConfigFlags(io.ConfigFlags() &^ imgui.ConfigFlagsViewportsEnable)
	w.applyTheme()
	w.clipper = imgui.NewListClipper()
	w.model = model.New(server, w.backend.Refresh)
	return w, nil
}

// Run returns when the window is closed.
func (w *Window) Run() {
	w.backend.SetTargetFPS(1000) // rest sets the pace
	w.backend.SetBeforeRenderHook(func() {
		w.frameBegan = time.Now()
		if imgui.CurrentContext().InputEventsQueue().Size > 0 {
			w.owed = settleFrames
		}
	})
	w.backend.SetAfterRenderHook(w.rest)
	w.backend.SetBeforeDestroyContextHook(w.model.Close)
	w.backend.Run(w.draw)
}

// rest waits for a reason to draw again.
func (w *Window) rest() {
	time.Sleep(frameTime - time.Since(w.frameBegan))
	if w.owed--; w.owed <= 0 && !imgui.IsAnyMouseDown() {
		waitForEvent(w.nap)
	}
}

// redrawIn is for what changes with time alone.
func (w *Window) redrawIn(d time.Duration) { w.nap = min(w.nap, d) }

func (w *Window) draw() {
	w.nap = time.Hour
	if w.model.Update() {
		w.owed = settleFrames
	}
	if imgui.CurrentIO().WantTextInput() {
		w.redrawIn(400 * time.Millisecond) // The cursor blinks, and a held key repeats.
	}
	w.notice()
	w.dock()
	panel(dagsTitle, w.dagsPanel)
	panel(dagTitle, w.dagPanel)
	panel(runTitle, w.runPanel)
	panel(liveTitle, w.livePanel)
	w.form()
	w.onFrame()
}

func panel(title string, draw func()) {
	if imgui.BeginV(title, nil, imgui.WindowFlagsNoCollapse) {
		draw()
	}
	imgui.End()
}

// dock arranges the panels once; then the user may drag them.
func (w *Window) dock() {
	viewport := imgui.MainViewport()
	root := imgui.IDStr("panels")
	if !w.docked {
		w.docked = true
		imgui.InternalDockBuilderAddNodeV(root, imgui.DockNodeFlags(imgui.DockNodeFlagsDockSpace))
		imgui.InternalDockBuilderSetNodeSize(root, viewport.Size())
		var left, right, dags, live, dag, run imgui.ID
		imgui.InternalDockBuilderSplitNode(root, imgui.DirLeft, 0.33, &left, &right)
		imgui.InternalDockBuilderSplitNode(left, imgui.DirDown, 0.33, &live, &dags)
		imgui.InternalDockBuilderSplitNode(right, imgui.DirUp, 0.39, &dag, &run)
		for title, node := range map[string]imgui.ID{dagsTitle: dags, liveTitle: live, dagTitle: dag, runTitle: run} {
			imgui.InternalDockBuilderDockWindow(title, node)
		}
		imgui.InternalDockBuilderFinish(root)
	}
	class := imgui.NewWindowClass()
	defer class.Destroy()
	imgui.DockSpaceOverViewportV(root, viewport, imgui.DockNodeFlags(imgui.DockNodeFlagsNoWindowMenuButton), class)
}

// notice is a bar at the bottom, so that no button moves under the pointer.
func (w *Window) notice() {
	if w.model.Notice == "" || w.model.Form != nil {
		return
	}
	viewport := imgui.MainViewport()
	lines := imgui.CalcTextSizeV(w.model.Notice, false, viewport.Size().X-em(8)).Y
	if imgui.InternalBeginViewportSideBar("notice", viewport, imgui.DirDown, lines+em(1.8), imgui.WindowFlagsNoScrollbar) {
		if w.button("Dismiss") {
			w.model.Notice = ""
		}
		imgui.SameLine()
		w.paragraph(amber, w.model.Notice)
	}
	imgui.End()
}
