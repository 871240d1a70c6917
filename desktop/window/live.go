package window

import (
	"time"

	"github.com/AllenDang/cimgui-go/imgui"

	"dag_engine/internal/human"
)

func (w *Window) livePanel() {
	live := &w.model.Live
	if live.State == "" {
		w.status("connecting")
	} else {
		w.status(live.State)
	}
	w.beside(dim, live.Address)
	w.paragraph(red, live.Problem)
	imgui.Separator()
	w.table("events", []column{{width: 3.8}, {}, {width: 6.6}}, len(live.Events), func(i int) {
		event := live.Events[len(live.Events)-1-i]
		if selectRow(false) && event.RunID != "" {
			w.model.OpenRun(event.DAG, event.RunID)
		}
		w.text(dim, event.At.Format(time.TimeOnly))
		imgui.TableNextColumn()
		w.text(ink, fit(human.Join(" / ", event.DAG, event.Detail), imgui.ContentRegionAvail().X))
		imgui.TableNextColumn()
		w.status(event.Status)
	})
}
